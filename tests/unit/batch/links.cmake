target_link_libraries(${program} PRIVATE pcqa_batch)
