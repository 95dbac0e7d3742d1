include(${PROJECT_SOURCE_DIR}/core/embed_files.cmake)

find_package(absl REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_file(PCQA_MUSTACHE kainjow/mustache.hpp REQUIRED)

pcqa_sources(sources .)
pcqa_library(pcqa_report ${sources})
target_link_libraries(pcqa_report
  PUBLIC pcqa_analysis pcqa_csv
  PRIVATE absl::strings fmt::fmt nlohmann_json::nlohmann_json)

file(GLOB templates CONFIGURE_DEPENDS html/templates/*)
pcqa_embed_files(pcqa_report pcqa::report ${templates})
