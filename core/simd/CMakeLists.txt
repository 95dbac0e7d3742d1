pcqa_core_library(simd DEPENDS cloud geometry LINKS hwy::hwy hwy::hwy_contrib)
