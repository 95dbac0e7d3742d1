pcqa_core_library(geometry)
