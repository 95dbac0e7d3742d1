// Vectors with one point in each lane. Like every *-inl.h file, this is compiled once for each
// instruction set, hence the include guard that Highway toggles.
#if defined(PCQA_SIMD_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_SIMD_LANES_INL_H
#undef PCQA_SIMD_LANES_INL_H
#else
#define PCQA_SIMD_LANES_INL_H
#endif

#include <hwy/highway.h>

#include <array>
#include <cstdint>
#include <utility>

#include "core/cloud/cloud.h"
#include "core/geometry/vec3.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<float, 16> kF32Tag;
constexpr hn::RebindToUnsigned<decltype(kF32Tag)> kU32Tag;
constexpr hn::RebindToSigned<decltype(kF32Tag)> kI32Tag;
constexpr std::size_t kLanes = hn::MaxLanes(kF32Tag);

using VecF32 = hn::Vec<decltype(kF32Tag)>;
using VecU32 = hn::Vec<decltype(kU32Tag)>;
using MaskF32 = hn::Mask<decltype(kF32Tag)>;

HWY_INLINE VecF32 broadcast(float value) { return hn::Set(kF32Tag, value); }

constexpr std::size_t round_up_to_lanes(std::size_t count) {
  return (count + kLanes - 1) / kLanes * kLanes;
}

struct PointLanes {
  VecF32 x, y, z;
  VecU32 payload;  // A point's colour, or the fourth word of another 16-byte record.

  HWY_INLINE Vec3<VecF32> position() const { return {x, y, z}; }

  // The same sum, in the same order, as pcqa::squared_length.
  HWY_INLINE VecF32 squared_distance(VecF32 to_x, VecF32 to_y, VecF32 to_z) const {
    const VecF32 dx = x - to_x;
    const VecF32 dy = y - to_y;
    const VecF32 dz = z - to_z;
    return dx * dx + dy * dy + dz * dz;
  }
  HWY_INLINE VecF32 squared_distance(const PointLanes& to) const {
    return squared_distance(to.x, to.y, to.z);
  }
};

HWY_INLINE PointLanes broadcast(const Point& point) {
  return {broadcast(point.x), broadcast(point.y), broadcast(point.z), hn::Zero(kU32Tag)};
}

HWY_INLINE Vec3<VecF32> compute_offset(const PointLanes& from, const PointLanes& to) {
  return {to.x - from.x, to.y - from.y, to.z - from.z};
}

// One colour channel (0 to 2) of each lane's point.
template <int Channel>
HWY_INLINE VecF32 extract_channel(VecU32 colours) {
  const VecU32 byte = hn::ShiftRight<8 * Channel>(colours) & hn::Set(kU32Tag, 0xFF);
  return hn::ConvertTo(kF32Tag, hn::BitCast(kI32Tag, byte));
}

// Fills each 128-bit block from the record of lane `first`, `first` + 4, and so on.
template <typename Tag, typename GetRecord>
HWY_INLINE auto load_every_fourth(Tag tag, const GetRecord& get_record, std::size_t first) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    return hn::LoadU(tag, reinterpret_cast<const float*>(get_record(first)));
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_every_fourth(half, get_record, first + hn::MaxLanes(half)),
                       load_every_fourth(half, get_record, first));
  }
}

// Loads the 16-byte record at `get_record(lane)` into each lane. Whole loads and a transposition
// are several times faster than four gather instructions.
template <typename GetRecord>
HWY_INLINE PointLanes load_records(const GetRecord& get_record) {
  const hn::Repartition<std::uint64_t, decltype(kF32Tag)> pairs;
  const VecF32 a = load_every_fourth(kF32Tag, get_record, 0);
  const VecF32 b = load_every_fourth(kF32Tag, get_record, 1);
  const VecF32 c = load_every_fourth(kF32Tag, get_record, 2);
  const VecF32 d = load_every_fourth(kF32Tag, get_record, 3);
  const auto xy_ab = hn::BitCast(pairs, hn::InterleaveLower(kF32Tag, a, b));
  const auto xy_cd = hn::BitCast(pairs, hn::InterleaveLower(kF32Tag, c, d));
  const auto zw_ab = hn::BitCast(pairs, hn::InterleaveUpper(kF32Tag, a, b));
  const auto zw_cd = hn::BitCast(pairs, hn::InterleaveUpper(kF32Tag, c, d));
  return {hn::BitCast(kF32Tag, hn::InterleaveLower(pairs, xy_ab, xy_cd)),
          hn::BitCast(kF32Tag, hn::InterleaveUpper(pairs, xy_ab, xy_cd)),
          hn::BitCast(kF32Tag, hn::InterleaveLower(pairs, zw_ab, zw_cd)),
          hn::BitCast(kU32Tag, hn::InterleaveUpper(pairs, zw_ab, zw_cd))};
}

// Loads `points[lane]` into each lane.
HWY_INLINE PointLanes load_points(const Point* points) {
  return load_records([&](std::size_t lane) { return points + lane; });
}

// Loads the point `offsets[lane]` bytes after `points` into each lane.
HWY_INLINE PointLanes load_points(const Point* points, const std::uint32_t* offsets) {
  return load_records(
      [&](std::size_t lane) { return reinterpret_cast<const char*>(points) + offsets[lane]; });
}

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
