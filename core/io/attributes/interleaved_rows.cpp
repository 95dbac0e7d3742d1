#include "core/io/attributes/interleaved_rows.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/io/attributes/interleaved_rows.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pcqa::io::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Stores `value` as floats, and returns what they hold.
template <typename D>
HWY_INLINE hn::Vec<D> store_as_floats(D d, hn::Vec<D> value, float* out) {
  const hn::Rebind<float, D> floats;
  if constexpr (sizeof(hn::TFromD<D>) == sizeof(float)) {
    hn::StoreU(value, floats, out);
    return value;
  } else {
    const auto narrow = hn::DemoteTo(floats, value);
    hn::StoreU(narrow, floats, out);
    return hn::PromoteTo(d, narrow);
  }
}

// The lanes hold one point's axes from `axis` on, and then zero. Narrow vectors need several
// passes.
template <typename D>
HWY_INLINE void narrow_axes(D d, std::size_t axis, const InterleavedRows rows, std::size_t row,
                            std::span<Point> points, NarrowedBlock& result) {
  using Real = hn::TFromD<D>;
  const auto is_axis = hn::FirstN(d, 3 - axis);
  auto min = hn::Set(d, static_cast<Real>(Aabbd::kInfinity));
  auto max = hn::Neg(min);
  auto lost = hn::Zero(d);
  for (Point& point : points) {
    const auto* first = reinterpret_cast<const Real*>(rows.x.get_address(row));
    const auto value = hn::IfThenElseZero(is_axis, hn::LoadU(d, first + axis));
    lost += hn::Abs(value - store_as_floats(d, value, &point.x + axis));
    min = hn::Min(min, value);
    max = hn::Max(max, value);
    const auto channel = [&](int i) {
      return load_scalar<std::uint8_t>(rows.channels[i] +
                                       static_cast<std::ptrdiff_t>(row) * rows.channel_stride);
    };
    point.colour = {channel(0), channel(1), channel(2), 0};
    ++row;
  }
  std::array<Real, 4> mins, maxes;
  hn::StoreU(min, d, &mins[axis]);
  hn::StoreU(max, d, &maxes[axis]);
  for (std::size_t i = axis; i < std::min<std::size_t>(3, axis + hn::Lanes(d)); ++i) {
    result.bounds.min[i] = mins[i];
    result.bounds.max[i] = maxes[i];
  }
  const Real total_error = hn::GetLane(hn::SumOfLanes(d, lost));
  result.all_finite &= std::isfinite(total_error);
  result.all_exact &= total_error == 0;
}

NarrowedBlock narrow_interleaved_rows(const InterleavedRows& rows, std::size_t row,
                                      std::span<Point> points) {
  NarrowedBlock result;
  const auto narrow_with = [&](auto d) HWY_ATTR {
    for (std::size_t axis = 0; axis < 3; axis += hn::Lanes(d))
      narrow_axes(d, axis, rows, row, points, result);
  };
  if (rows.x.type == kFloat32) {
    narrow_with(hn::CappedTag<float, 4>());
  } else {
    narrow_with(hn::CappedTag<double, 4>());
  }
  return result;
}

}  // namespace pcqa::io::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pcqa::io {

HWY_EXPORT(narrow_interleaved_rows);

std::optional<InterleavedRows> InterleavedRows::from_columns(const BinaryColumns& columns,
                                                             ColourStorage colour) {
  const auto& [x, y, z, red, green, blue, nx, ny, nz, reflectance, unused] = columns;
  const std::ptrdiff_t bytes = x.type.bytes;
  const bool is_contiguous = y.type == x.type && z.type == x.type && x.stride >= 3 * bytes &&
                             y.first == x.first + bytes && z.first == y.first + bytes;
  if (!is_contiguous || (x.type != kFloat32 && x.type != kFloat64) ||
      x.order != std::endian::little || y.order != x.order || z.order != x.order) {
    return std::nullopt;
  }
  static constexpr char kBlack = 0;
  if (colour == ColourStorage::kNone || colour == ColourStorage::kWideIntegers ||
      colour == ColourStorage::kFloats)
    return InterleavedRows{x, {&kBlack, &kBlack, &kBlack}, 0};
  if (colour == ColourStorage::kPacked && red.type == kUint32 && red.order == std::endian::little) {
    return InterleavedRows{x, {red.first + 2, red.first + 1, red.first}, red.stride};
  }
  if (colour == ColourStorage::kBytes && red.type == kUint8 && green.type == kUint8 &&
      blue.type == kUint8) {
    return InterleavedRows{x, {red.first, green.first, blue.first}, red.stride};
  }
  return std::nullopt;
}

NarrowedBlock InterleavedRows::narrow_rows(std::size_t row, std::span<Point> points) const {
  return HWY_DYNAMIC_DISPATCH(narrow_interleaved_rows)(*this, row, points);
}

}  // namespace pcqa::io
#endif
