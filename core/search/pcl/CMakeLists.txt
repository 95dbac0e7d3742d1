# PCL's CMake files leave these policies unset, which causes many warnings.
set(CMAKE_POLICY_DEFAULT_CMP0144 NEW)
set(CMAKE_POLICY_DEFAULT_CMP0167 NEW)
find_package(PCL 1.13 REQUIRED QUIET GLOBAL COMPONENTS common kdtree)

pcqa_core_library(search_pcl DEPENDS search LINKS pcl_common pcl_kdtree)
