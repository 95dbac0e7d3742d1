target_link_libraries(${program} PRIVATE pcqa_test_scoring)
