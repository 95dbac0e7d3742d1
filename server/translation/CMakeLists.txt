# Converts between core's types and the protocol's messages, for the server and for Python.
pcqa_sources(sources .)
pcqa_library(pcqa_translation ${sources})
target_compile_definitions(pcqa_translation PUBLIC PCQA_VERSION="${PROJECT_VERSION}")
target_link_libraries(pcqa_translation PUBLIC pcqa_engine pcqa_service_proto)
