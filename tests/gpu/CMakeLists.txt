# The emulator's tests and more, linked with the real driver. CTest does not run it; see `run`.
set(shared ${PROJECT_SOURCE_DIR}/tests/unit/cuda)
add_executable(gpu_test hardware_test.cpp ${shared}/backend_test.cpp ${shared}/metric_runner.cpp
  ${shared}/search_test.cpp)
target_link_libraries(gpu_test PRIVATE pcqa_cuda pcqa_test_scoring)
set_target_properties(gpu_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
