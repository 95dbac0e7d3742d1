# The code under test is optimised; the tests themselves only need to compile quickly.
add_compile_options(-O0)

pcqa_library(pcqa_test_support support/data.cpp support/degenerate_clouds.cpp)
target_compile_options(pcqa_test_support PRIVATE -O1)
target_compile_definitions(pcqa_test_support PRIVATE PCQA_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(pcqa_test_support PUBLIC pcqa_synthetic Eigen3::Eigen GTest::gmock GTest::gtest_main rapidcheck)

pcqa_library(pcqa_test_scoring support/golden.cpp support/scoring.cpp)
target_link_libraries(pcqa_test_scoring PUBLIC pcqa_engine pcqa_test_support)

# One program for each directory. Its `links.cmake` adds the libraries under test to `${program}`.
file(GLOB directories CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM directories REPLACE "/.*" "")
list(REMOVE_DUPLICATES directories)
foreach(directory IN LISTS directories)
  set(program ${directory}_test)
  pcqa_sources(sources ${directory})
  add_executable(${program} ${sources})
  target_link_libraries(${program} PRIVATE pcqa_test_support)
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  include(${directory}/links.cmake OPTIONAL)
  add_test(NAME ${directory} COMMAND ${program})
  set_tests_properties(${directory} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1")
  add_dependencies(tests ${program})
endforeach()
