cmake_minimum_required(VERSION 4.4)
# PCL's CMake files need C enabled.
project(pcqa VERSION 0.1.0 LANGUAGES C CXX)

if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU" OR CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "pcqa needs GCC 16 or later, but ${CMAKE_CXX_COMPILER} is "
    "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}. See docs/install.md.")
endif()

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
# There are no modules, and files that are scanned for them cannot be built in batches.
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# The static libraries can then be linked into shared objects.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# Debian's Abseil includes <ciso646>, which has a #warning.
add_compile_options(-Wall -Wextra -Wno-cpp)
# Each shared library that is loaded but unused adds to start-up time.
add_link_options(LINKER:--as-needed)

include(GNUInstallDirs)

# Sets `result` to every C++ source file in and below the given directories.
function(pcqa_sources result)
  list(TRANSFORM ARGN APPEND "/*.cpp" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# Headers are included by their path from the project's root.
function(pcqa_add_include_root name scope)
  target_compile_features(${name} ${scope} cxx_std_23)
  target_include_directories(${name} ${scope}
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/pcqa>)
endfunction()

function(pcqa_library name)
  add_library(${name} STATIC ${ARGN})
  pcqa_add_include_root(${name} PUBLIC)
endfunction()

function(pcqa_header_library name)
  add_library(${name} INTERFACE)
  pcqa_add_include_root(${name} INTERFACE)
endfunction()

# libstdc++'s formatting code uses a bfloat16 routine that Debian 12's libgcc_s lacks, so a shipped
# binary takes it from libgcc.a. The unwinder stays shared, so that exceptions cross libraries.
function(pcqa_embed_libgcc_routines target)
  target_link_options(${target} PRIVATE LINKER:-u,__extendbfsf2)
  target_link_libraries(${target} PRIVATE gcc)
endfunction()

add_subdirectory(proto)
add_subdirectory(core)
add_subdirectory(client)
add_subdirectory(server)

option(PCQA_PYTHON "Build the Python module, for Python_EXECUTABLE. It must have nanobind." OFF)
if(PCQA_PYTHON)
  add_subdirectory(python)
endif()

include(deploy/packaging/notices.cmake)
if(SKBUILD)
  include(deploy/packaging/wheel.cmake)
  return()
endif()

execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.so.6
  OUTPUT_VARIABLE cxx_runtime OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

enable_testing()
add_subdirectory(tests)

include(deploy/packaging/install.cmake)
include(deploy/packaging/debs.cmake)
