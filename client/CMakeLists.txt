find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(utf8cpp REQUIRED)
find_package(zstd REQUIRED)

add_subdirectory(csv)
add_subdirectory(analysis)
add_subdirectory(batch)
add_subdirectory(report)

pcqa_sources(sources library)
pcqa_library(pcqa_client ${sources})
target_link_libraries(pcqa_client PUBLIC pcqa_service_proto PRIVATE zstd::libzstd_shared)

pcqa_sources(sources output)
pcqa_library(pcqa_output ${sources})
target_link_libraries(pcqa_output
  PUBLIC nlohmann_json::nlohmann_json pcqa_analysis pcqa_client
  PRIVATE fmt::fmt pcqa_csv utf8cpp)

pcqa_sources(sources gates)
pcqa_library(pcqa_gates ${sources})
target_link_libraries(pcqa_gates PUBLIC pcqa_output PRIVATE fmt::fmt pcqa_csv)

pcqa_sources(sources pc_error)
pcqa_library(pcqa_pc_error ${sources})
target_link_libraries(pcqa_pc_error PUBLIC pcqa_output PRIVATE fmt::fmt)

pcqa_sources(sources cli)
add_executable(pcqa ${sources})
target_link_libraries(pcqa PRIVATE
  CLI11::CLI11 fmt::fmt pcqa_batch pcqa_csv pcqa_gates pcqa_output pcqa_pc_error pcqa_report)
# Under this name the program runs `pcqa pc-error`.
add_custom_command(TARGET pcqa POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E create_symlink pcqa $<TARGET_FILE_DIR:pcqa>/pc_error)
set_source_files_properties(cli/command_line.cpp cli/report_command.cpp PROPERTIES
  COMPILE_DEFINITIONS PCQA_VERSION="${PROJECT_VERSION}"
  # CLI11 is slow to compile with -O2. With -O0 it would give the whole program a slow std::string.
  COMPILE_OPTIONS -O1)
