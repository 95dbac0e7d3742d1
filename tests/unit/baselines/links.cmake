# The reference implementations are too slow unoptimised.
set_source_files_properties(baselines/reference_implementation.cpp
  PROPERTIES COMPILE_OPTIONS "-O1;-ffp-contract=off")
target_link_libraries(${program} PRIVATE pcqa_test_scoring)
