# The real server, with one more metric registered.
add_executable(pcqa-test-server toy_metric.cpp ${PROJECT_SOURCE_DIR}/server/main.cpp)
get_target_property(server_libraries pcqa-server LINK_LIBRARIES)
target_link_libraries(pcqa-test-server PRIVATE ${server_libraries})
add_dependencies(tests pcqa-test-server)
