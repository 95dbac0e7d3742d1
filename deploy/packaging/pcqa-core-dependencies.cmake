# The library is static, so its users link all that it does.
enable_language(C) # For PCL's CMake files.
find_dependency(absl)
find_dependency(draco)
find_dependency(Eigen3)
find_dependency(fmt)
find_dependency(hwy)
find_dependency(PCL 1.13 COMPONENTS common kdtree)
find_dependency(Protobuf MODULE)
find_dependency(Threads)
find_dependency(ZLIB)
find_dependency(zstd)

# LASzip is installed with pcqa, if pcqa was built with it.
if(NOT TARGET laszip::laszip)
  add_library(laszip::laszip SHARED IMPORTED)
  set_target_properties(laszip::laszip PROPERTIES
    IMPORTED_LOCATION ${CMAKE_CURRENT_LIST_DIR}/../../pcqa-core/liblaszip.so.8)
endif()
