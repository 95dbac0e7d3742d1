find_package(fmt REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET GLOBAL libxxhash)

pcqa_sources(sources .)
pcqa_library(pcqa_batch ${sources})
target_link_libraries(pcqa_batch
  PUBLIC pcqa_analysis pcqa_client pcqa_output pcqa_csv
  PRIVATE fmt::fmt PkgConfig::XXHASH)
