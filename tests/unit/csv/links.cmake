find_package(absl REQUIRED)
find_package(nlohmann_json REQUIRED)
target_link_libraries(${program} PRIVATE absl::strings nlohmann_json::nlohmann_json pcqa_csv)
target_compile_definitions(${program} PRIVATE
  PCQA_CSV_CASES="${PROJECT_SOURCE_DIR}/tests/data/csv/cases.json")
