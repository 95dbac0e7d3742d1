target_link_libraries(${program} PRIVATE pcqa_server_parts)
