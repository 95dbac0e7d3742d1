// PointSSIM's formulas: the variance estimator, and the similarity of two features.
#if defined(PCQA_METRICS_POINTSSIM_FORMULAS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_METRICS_POINTSSIM_FORMULAS_INL_H
#undef PCQA_METRICS_POINTSSIM_FORMULAS_INL_H
#else
#define PCQA_METRICS_POINTSSIM_FORMULAS_INL_H
#endif

#include <cfloat>

#include "core/math/moments-inl.h"

PCQA_BEFORE_NAMESPACE();
namespace pcqa::PCQA_NAMESPACE {

// The variance of a sequence, dividing by its length minus 1. Summing offsets from the first value
// makes the variance of a constant exactly 0.
class SampleVariance {
 public:
  PCQA_INLINE void add(const F64& value) {
    if (count_++ == 0) first_ = value;
    const F64 offset = value - first_;
    sum_ = sum_ + offset;
    squares_ = mul_add(offset, offset, squares_);
  }

  PCQA_INLINE F32 get_variance() const {
    return to_floats(abs(squares_ - sum_ * sum_ * (1.0 / count_)) * (1.0 / (count_ - 1)));
  }

 private:
  F64 first_ = 0.0, sum_ = 0.0, squares_ = 0.0;
  int count_ = 0;
};

// NaN if either feature is.
PCQA_INLINE F32 compute_feature_similarity(F32 a, F32 b) {
  return broadcast(1) - abs(a - b) / (max(a, b) + broadcast(static_cast<float>(DBL_EPSILON)));
}

}  // namespace pcqa::PCQA_NAMESPACE
PCQA_AFTER_NAMESPACE();

#endif
