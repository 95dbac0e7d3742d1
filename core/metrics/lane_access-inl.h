// Transfers between SIMD lanes and per-point scalars.
#if defined(PCQA_METRICS_LANE_ACCESS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_METRICS_LANE_ACCESS_INL_H
#undef PCQA_METRICS_LANE_ACCESS_INL_H
#else
#define PCQA_METRICS_LANE_ACCESS_INL_H
#endif

#include <array>
#include <span>

#include "core/simd/vec_f64-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// `get_value(lane)` in each lane.
template <typename GetValue>
HWY_INLINE VecF32 gather_lanes(const GetValue& get_value) {
  std::array<float, kLanes> values;
  for (std::size_t lane = 0; lane < kLanes; ++lane) values[lane] = get_value(lane);
  return hn::LoadU(kF32Tag, values.data());
}

HWY_INLINE std::array<float, kLanes> store_lanes(VecF32 vector) {
  std::array<float, kLanes> values;
  hn::StoreU(vector, kF32Tag, values.data());
  return values;
}

HWY_INLINE std::array<double, kLanes> store_lanes(const VecF64& vector) {
  std::array<double, kLanes> values;
  hn::StoreU(vector.low, kF64HalfTag, values.data());
  hn::StoreU(vector.high, kF64HalfTag, &values[kLanes / 2]);
  return values;
}

// Loads the 16-byte record `records[indices[lane]]` into each lane.
template <typename Record>
HWY_INLINE PointLanes load_indexed(const Record* records, const std::uint32_t* indices) {
  static_assert(sizeof(Record) == sizeof(Point));
  return load_records([&](std::size_t lane) { return records + indices[lane]; });
}

HWY_INLINE VecF32 get_float_payload(const PointLanes& records) {
  return hn::BitCast(kF32Tag, records.payload);
}

// Stores four floats from each lane in `records[ranks[lane]]`.
template <typename Record>
HWY_INLINE void store_indexed(const std::array<VecF32, 4>& fields,
                              std::span<const std::uint32_t> ranks, Record* records) {
  static_assert(sizeof(Record) == 4 * sizeof(float));
  std::array<float, 4 * kLanes> interleaved;
  hn::StoreInterleaved4(fields[0], fields[1], fields[2], fields[3], kF32Tag, interleaved.data());
  for (std::size_t lane = 0; lane < ranks.size(); ++lane) {
    hwy::CopyBytes<sizeof(Record)>(&interleaved[4 * lane], records + ranks[lane]);
  }
}

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
