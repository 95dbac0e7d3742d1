find_package(Eigen3 REQUIRED GLOBAL)
find_package(fmt REQUIRED GLOBAL)
find_package(hwy REQUIRED GLOBAL)

include(core_library.cmake)

# One target for each directory. Each may depend only on those before it.
foreach(directory geometry base cloud simd math io search metrics cuda model registration integrity
                  error_map engine)
  add_subdirectory(${directory})
endforeach()

# The public library. Its header core/cloud/pcl_cloud.h includes PCL.
add_library(pcqa_core INTERFACE)
target_link_libraries(pcqa_core INTERFACE pcqa_engine pcl_common)
