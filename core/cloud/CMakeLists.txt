pcqa_core_library(cloud DEPENDS base geometry)
