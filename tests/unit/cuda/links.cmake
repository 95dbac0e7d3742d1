# The emulator's fibers. Debian's PCL depends on this library.
find_package(Boost REQUIRED CONFIG COMPONENTS context)
set_source_files_properties(cuda/emulated_kernels.cpp cuda/warp_emulator.cpp PROPERTIES
  COMPILE_OPTIONS "-O2;-ffp-contract=off;-fno-strict-aliasing;-Wno-unknown-pragmas")
target_link_libraries(${program} PRIVATE pcqa_cuda_host pcqa_test_scoring Boost::context)

get_property(with_cuda GLOBAL PROPERTY PCQA_WITH_CUDA)
if(with_cuda)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/gpu ${PROJECT_BINARY_DIR}/tests/gpu)
endif()
