# A test that links LASzip from the build tree has its own search path, which must then include the
# compiler's C++ runtime.
file(REAL_PATH ${cxx_runtime} runtime)
cmake_path(GET runtime PARENT_PATH CMAKE_BUILD_RPATH)

add_subdirectory(synthetic)

# Nothing below is in the default build: the target `tests` adds it.
# Without the test libraries only that target fails, so the programs still build.
find_package(GTest QUIET)
find_package(rapidcheck QUIET)
if(TARGET GTest::gmock AND rapidcheck_FOUND)
  add_custom_target(tests)
  add_subdirectory(unit EXCLUDE_FROM_ALL)
  add_subdirectory(bench EXCLUDE_FROM_ALL)
  add_subdirectory(toy_metric EXCLUDE_FROM_ALL)
else()
  add_custom_target(tests VERBATIM
    COMMAND ${CMAKE_COMMAND} -E echo "The unit tests need GoogleTest, GoogleMock and RapidCheck:"
      "run deploy/install-packages test, and configure again."
    COMMAND ${CMAKE_COMMAND} -E false)
endif()
