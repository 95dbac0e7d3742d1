pcqa_core_library(search EXCLUDE pcl DEPENDS base cloud geometry math simd
  LINKS Eigen3::Eigen fmt::fmt)
add_subdirectory(pcl)
# CloudIndex creates the PCL search, which implements an interface of this target.
target_link_libraries(pcqa_search PRIVATE pcqa_search_pcl)
