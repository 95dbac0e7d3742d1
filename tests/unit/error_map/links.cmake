find_package(hwy REQUIRED)
find_package(PNG REQUIRED)
target_link_libraries(${program} PRIVATE hwy::hwy PNG::PNG)
target_link_libraries(${program} PRIVATE pcqa_test_scoring)
