# Independent of gRPC, so that the Python module can link it.
pcqa_sources(sources .)
pcqa_library(pcqa_analysis ${sources})
target_link_libraries(pcqa_analysis PRIVATE pcqa_csv)
