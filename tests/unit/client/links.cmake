target_sources(${program} PRIVATE ${PROJECT_SOURCE_DIR}/client/cli/private_server.cpp)
target_link_libraries(${program} PRIVATE pcqa_output)
target_compile_definitions(${program} PRIVATE PCQA_BIN="$<TARGET_FILE_DIR:pcqa-server>")
add_dependencies(${program} pcqa-server)
