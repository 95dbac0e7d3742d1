pcqa_core_library(metrics DEPENDS base cloud geometry math search simd LINKS fmt::fmt)
