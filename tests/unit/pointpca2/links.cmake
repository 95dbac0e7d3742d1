# These are too slow unoptimised.
set_source_files_properties(pointpca2/reference_implementation.cpp pointpca2/scalar_formulas_test.cpp
  PROPERTIES COMPILE_OPTIONS "-O1;-ffp-contract=off")
target_link_libraries(${program} PRIVATE pcqa_test_scoring)
