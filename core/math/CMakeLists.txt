pcqa_core_library(math DEPENDS geometry simd)
