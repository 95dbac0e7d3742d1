pcqa_library(pcqa_synthetic distortions.cpp generator.cpp materials.cpp ply.cpp shapes.cpp)
target_link_libraries(pcqa_synthetic PUBLIC pcqa_cloud)

add_executable(pcqa-example example.cpp)
target_link_libraries(pcqa-example PRIVATE pcqa_synthetic)
