# These targets are not part of the installed core library, whose users would then need the CUDA
# runtime.
option(PCQA_CUDA "Build the CUDA back end if nvcc is found" ON)
set(PCQA_CUDA_CODE "sm_80,sm_90,compute_80" CACHE STRING
  "nvcc's code targets. The driver compiles compute_80 for other devices at start-up")

# The host side. It needs no CUDA toolkit, so the unit tests link it with an emulator.
add_library(pcqa_cuda_host OBJECT EXCLUDE_FROM_ALL
  cuda_backend.cpp device.cpp evaluators.cpp job.cpp self_check.cpp)
pcqa_add_include_root(pcqa_cuda_host PUBLIC)
target_link_libraries(pcqa_cuda_host PUBLIC pcqa_base pcqa_cloud pcqa_geometry pcqa_math pcqa_metrics pcqa_search
  PRIVATE fmt::fmt)

pcqa_library(pcqa_cuda open_backend.cpp)
target_link_libraries(pcqa_cuda PUBLIC pcqa_base pcqa_cloud pcqa_metrics PRIVATE fmt::fmt)

if(PCQA_CUDA)
  find_package(CUDAToolkit 13 QUIET)
  # nvcc 13 rejects GCC 16.
  find_program(PCQA_CUDA_HOST_COMPILER NAMES g++-15 g++-14 g++-13 g++-12)
endif()
if(NOT PCQA_CUDA OR NOT CUDAToolkit_NVCC_EXECUTABLE OR NOT CUDAToolkit_FOUND OR NOT PCQA_CUDA_HOST_COMPILER)
  message(STATUS "CUDA back end: off (it needs PCQA_CUDA=ON, nvcc 13, and g++ 12 to 15)")
  return()
endif()
message(STATUS "CUDA back end: on, for ${PCQA_CUDA_CODE}")

# CMake's CUDA language would add the older compiler's libstdc++ to the link path of every program.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cu)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.cu.o)
  add_custom_command(OUTPUT ${object} DEPENDS ${source} DEPFILE ${object}.d VERBATIM
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -ccbin ${PCQA_CUDA_HOST_COMPILER} -std=c++20 -O1 -DNDEBUG
      -arch=compute_80 -code=${PCQA_CUDA_CODE} -Xcompiler=-fPIC -I${PROJECT_SOURCE_DIR}
      --extended-lambda --expt-relaxed-constexpr --Werror=cross-execution-space-call
      # As on the CPU, so that both compute equal distances.
      --fmad=false
      -MD -MF ${object}.d -o ${object} -c ${source}
    COMMENT "Building CUDA object ${name}.cu.o")
  target_sources(pcqa_cuda PRIVATE ${object})
endforeach()

# The static runtime loads the driver on first use, so the programs also start without one.
target_sources(pcqa_cuda PRIVATE driver/stream.cpp)
target_link_libraries(pcqa_cuda PRIVATE pcqa_cuda_host CUDA::cudart_static)
target_compile_definitions(pcqa_cuda PUBLIC PCQA_WITH_CUDA)
set_property(GLOBAL PROPERTY PCQA_WITH_CUDA ON)
