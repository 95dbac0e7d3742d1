target_link_libraries(${program} PRIVATE pcqa_test_scoring pcqa_model_proto)
target_link_libraries(${program} PRIVATE pcqa_model)
