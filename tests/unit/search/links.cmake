# Brute force is too slow unoptimised.
target_compile_options(${program} PRIVATE -O1 -ffp-contract=off)
target_link_libraries(${program} PRIVATE pcqa_test_scoring)
