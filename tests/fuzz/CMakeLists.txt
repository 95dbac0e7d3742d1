# A project of its own, built by `run`: it needs clang, and only the sources that are fuzzed.
cmake_minimum_required(VERSION 4.4)
project(pcqa_fuzz CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)
include_directories(${root} ${PROJECT_BINARY_DIR})
add_compile_options(-O1 -gline-tables-only -fsanitize=address,undefined,fuzzer-no-link
                    -fno-sanitize-recover=all)
add_compile_definitions(HWY_COMPILE_ONLY_STATIC)
add_link_options(-fsanitize=address,undefined,fuzzer)

foreach(package draco Eigen3 fmt hwy Protobuf ZLIB zstd)
  find_package(${package} REQUIRED)
endforeach()

file(GLOB_RECURSE io_sources CONFIGURE_DEPENDS
  ${root}/core/base/*.cpp ${root}/core/io/*.cpp)
add_library(decoders STATIC ${io_sources} check_decoding.cpp)
target_compile_definitions(decoders PRIVATE ZLIB_CONST)
target_link_libraries(decoders
  draco::draco fmt::fmt hwy::hwy ZLIB::ZLIB zstd::libzstd_shared)
set(PCQA_REQUIRE_LAZ ON)
include(${root}/core/io/laz/find_laszip.cmake)
target_link_libraries(decoders laszip::laszip)
set_source_files_properties(${root}/core/io/laz/laszip_decoder.cpp PROPERTIES
  COMPILE_DEFINITIONS PCQA_HAS_LASZIP SKIP_UNITY_BUILD_INCLUSION ON)
# Files of SIMD kernels include themselves. The other sources compile faster as one unit.
set_target_properties(decoders PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
foreach(source IN LISTS io_sources)
  file(STRINGS ${source} is_kernel REGEX "define HWY_TARGET_INCLUDE")
  if(is_kernel)
    set_source_files_properties(${source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  endif()
endforeach()
foreach(format ply pcd draco compressed las laz npy text kitti)
  add_executable(${format}_fuzzer ${format}_fuzzer.cpp)
  target_link_libraries(${format}_fuzzer decoders)
endforeach()

file(GLOB model_sources CONFIGURE_DEPENDS ${root}/core/model/*.cpp)
list(FILTER model_sources EXCLUDE REGEX "model_store")
add_executable(model_fuzzer model_fuzzer.cpp ${model_sources} ${root}/core/base/large_array.cpp)
add_custom_command(OUTPUT pcqa/v1/model.pb.cc
  COMMAND protobuf::protoc -I ${root}/proto --cpp_out=. pcqa/v1/model.proto
  DEPENDS ${root}/proto/pcqa/v1/model.proto)
target_sources(model_fuzzer PRIVATE ${PROJECT_BINARY_DIR}/pcqa/v1/model.pb.cc)
target_link_libraries(model_fuzzer Eigen3::Eigen fmt::fmt hwy::hwy protobuf::libprotobuf ZLIB::ZLIB)
