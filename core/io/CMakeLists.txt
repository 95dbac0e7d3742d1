find_package(draco REQUIRED GLOBAL)
find_package(ZLIB REQUIRED GLOBAL)
find_package(zstd REQUIRED GLOBAL)

pcqa_core_library(io DEPENDS base cloud geometry
  LINKS draco::draco fmt::fmt hwy::hwy ZLIB::ZLIB zstd::libzstd_shared)
# Makes the input pointer of zlib's streams const.
target_compile_definitions(pcqa_io PRIVATE ZLIB_CONST)

include(laz/find_laszip.cmake)
if(TARGET laszip::laszip)
  target_link_libraries(pcqa_io PRIVATE laszip::laszip)
  # LASzip's header has a using-directive for std, so its only user is compiled alone.
  set_source_files_properties(laz/laszip_decoder.cpp PROPERTIES
    COMPILE_DEFINITIONS PCQA_HAS_LASZIP SKIP_UNITY_BUILD_INCLUSION ON)
endif()
