target_link_libraries(${program} PRIVATE pcqa_client pcqa_server_parts)
