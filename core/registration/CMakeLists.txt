find_path(NANOFLANN_INCLUDE_DIR nanoflann.hpp REQUIRED)

pcqa_core_library(registration DEPENDS base cloud geometry simd LINKS Eigen3::Eigen fmt::fmt)
target_include_directories(pcqa_registration SYSTEM PRIVATE ${NANOFLANN_INCLUDE_DIR})
