pcqa_core_library(integrity DEPENDS base cloud geometry metrics model registration search simd
  LINKS Eigen3::Eigen fmt::fmt)
