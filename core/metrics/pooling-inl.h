// Mean pooling of per-point samples, with one point in each SIMD lane.
#if defined(PCQA_METRICS_POOLING_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_METRICS_POOLING_INL_H
#undef PCQA_METRICS_POOLING_INL_H
#else
#define PCQA_METRICS_POOLING_INL_H
#endif

#include <array>

#include "core/metrics/pooling.h"
#include "core/simd/vec_f64-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

template <std::size_t Predictors>
class SamplePool {
 public:
  using Samples = std::array<VecF32, Predictors>;

  SamplePool() {
    for (Samples& samples : pending_) samples.fill(hn::NaN(kF32Tag));
  }

  // Adds the finite samples in the first `lane_count` lanes.
  HWY_INLINE void add(const Samples& samples, std::size_t lane_count) {
    get_next_samples() = samples;
    commit_samples(lane_count);
  }

  // The same without a copy: write to get_next_samples(), and then call commit_samples(). A
  // predictor that is never written stays NaN.
  Samples& get_next_samples() { return pending_[pending_count_]; }
  HWY_INLINE void commit_samples(std::size_t lane_count) {
    limits_[pending_count_] = hn::IfThenElseZero(hn::FirstN(kF32Tag, lane_count), hn::Inf(kF32Tag));
    if (++pending_count_ == kGroupsInFloat) flush_pending();
  }

  // Returns the totals, and resets them.
  PartialMeans<Predictors> take_totals() {
    flush_pending();
    PartialMeans<Predictors> totals;
    for (std::size_t i = 0; i < Predictors; ++i) {
      totals.sums[i] = reduce_sum(sums_[i]);
      totals.counts[i] = reduce_sum(to_doubles(counts_[i]));
    }
    sums_ = {};
    counts_ = {};
    return totals;
  }

 private:
  // A float sum of this many samples adds no more error than each sample already has.
  static constexpr std::size_t kGroupsInFloat = 8;
  static constexpr float kHeadroom = 2 * kGroupsInFloat;  // Keeps their sum from overflowing.

  HWY_NOINLINE void flush_pending() {
    VecF32 lowest_limit = limits_[0];
#pragma GCC unroll 8
    for (const VecF32& limit : limits_) lowest_limit = hn::Min(lowest_limit, limit);
    for (std::size_t i = 0; i < Predictors; ++i) {
      VecF32 sum = hn::Zero(kF32Tag);
      VecF32 count = broadcast(kGroupsInFloat);
#pragma GCC unroll 8
      for (std::size_t group = 0; group < kGroupsInFloat; ++group)
        sum = mul_add(pending_[group][i], broadcast(1 / kHeadroom), sum);
      // Usually every sample counts, and then their sum is finite.
      if (HWY_UNLIKELY(!hn::AllTrue(kF32Tag, hn::Abs(sum) < lowest_limit))) {
        sum = count = hn::Zero(kF32Tag);
#pragma GCC unroll 8
        for (std::size_t group = 0; group < kGroupsInFloat; ++group) {
          const MaskF32 counted = hn::Abs(pending_[group][i]) < limits_[group];
          sum = mul_add(hn::IfThenElseZero(counted, pending_[group][i]), broadcast(1 / kHeadroom),
                        sum);
          count = count + hn::IfThenElseZero(counted, broadcast(1));
        }
      }
      sums_[i] = mul_add(to_doubles(sum), kHeadroom, sums_[i]);
      counts_[i] = counts_[i] + count;
    }
    limits_ = {};
    pending_count_ = 0;
  }

  std::array<VecF64, Predictors> sums_{};
  std::array<Samples, kGroupsInFloat> pending_;
  // A sample counts if its magnitude is below this: infinity, or 0 in an unused lane.
  std::array<VecF32, kGroupsInFloat> limits_{};
  Samples counts_{};
  std::size_t pending_count_ = 0;  // The entries in use of `pending_`.
};

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
