#include "core/io/attributes/block_kernels.h"

#include <array>
#include <bit>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/io/attributes/block_kernels.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pcqa::io::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Runs `kernel` on full vectors, and on the remaining rows one lane at a time.
template <typename Kernel>
HWY_INLINE void run_row_kernel(std::size_t rows, Kernel& kernel) {
  const hn::ScalableTag<double> full;
  const std::size_t whole = rows - rows % hn::Lanes(full);
  kernel.run(full, 0, whole);
  kernel.run(hn::CappedTag<double, 1>(), whole, rows);
}

struct NarrowAxisKernel {
  const double* values;
  float* narrowed;
  int axis;
  NarrowedBlock& result;

  template <typename D>
  void run(D d, std::size_t begin, std::size_t end) {
    const hn::Rebind<float, D> df;
    auto min = hn::Set(d, result.bounds.min[axis]);
    auto max = hn::Set(d, result.bounds.max[axis]);
    auto finite = hn::Eq(min, min);
    auto exact = finite;
    for (std::size_t row = begin; row < end; row += hn::Lanes(d)) {
      const auto value = hn::LoadU(d, values + row);
      const auto narrow = hn::DemoteTo(df, value);
      hn::StoreU(narrow, df, narrowed + row);
      min = hn::Min(min, value);
      max = hn::Max(max, value);
      finite = hn::And(finite, hn::IsFinite(value));
      exact = hn::And(exact, hn::Eq(hn::PromoteTo(d, narrow), value));
    }
    result.bounds.min[axis] = hn::GetLane(hn::MinOfLanes(d, min));
    result.bounds.max[axis] = hn::GetLane(hn::MaxOfLanes(d, max));
    result.all_finite &= hn::AllTrue(d, finite);
    result.all_exact &= hn::AllTrue(d, exact);
  }
};

struct InterleaveAxesKernel {
  float axes[3][RowBlock::kMaxRows];
  Point* points;

  template <typename D>
  void run(D /*d*/, std::size_t begin, std::size_t end) {
    const hn::Rebind<float, D> df;
    for (std::size_t row = begin; row < end; row += hn::Lanes(df)) {
      hn::StoreInterleaved4(hn::LoadU(df, axes[0] + row), hn::LoadU(df, axes[1] + row),
                            hn::LoadU(df, axes[2] + row), hn::Zero(df), df, &points[row].x);
    }
  }
};

NarrowedBlock narrow_coordinates(const RowBlock& block, Point* points) {
  NarrowedBlock result;
  InterleaveAxesKernel interleave;
  interleave.points = points;
  for (int axis = 0; axis < 3; ++axis) {
    NarrowAxisKernel narrow{block.columns[kX + axis].data(), interleave.axes[axis], axis, result};
    run_row_kernel(block.rows, narrow);
  }
  run_row_kernel(block.rows, interleave);
  return result;
}

struct PackChannelsKernel {
  const RowBlock& block;
  std::int32_t* packed;
  bool all_bytes = true;

  template <typename D>
  void run(D d, std::size_t begin, std::size_t end) {
    const hn::Rebind<std::int32_t, D> di;
    auto valid = hn::Eq(hn::Zero(d), hn::Zero(d));
    for (std::size_t row = begin; row < end; row += hn::Lanes(d)) {
      auto colour = hn::Zero(di);
      for (int channel = kBlue; channel >= kRed; --channel) {
        const auto value = hn::LoadU(d, block.columns[channel].data() + row);
        const auto byte =
            hn::And(hn::DemoteTo(di, hn::IfThenElseZero(hn::Ge(value, hn::Zero(d)), value)),
                    hn::Set(di, 255));
        valid = hn::And(valid, hn::Eq(hn::PromoteTo(d, byte), value));
        colour = hn::Or(hn::ShiftLeft<8>(colour), byte);
      }
      hn::StoreU(colour, di, packed + row);
    }
    all_bytes &= hn::AllTrue(d, valid);
  }
};

bool pack_byte_colours(const RowBlock& block, Point* points) {
  static_assert(std::endian::native == std::endian::little);
  std::int32_t packed[RowBlock::kMaxRows];
  PackChannelsKernel pack{block, packed};
  run_row_kernel(block.rows, pack);
  if (!pack.all_bytes) return false;
  for (std::size_t row = 0, rows = block.rows; row < rows; ++row) {
    points[row].colour = std::bit_cast<Colour>(packed[row]);
  }
  return true;
}

struct WideColourKernel {
  const RowBlock& block;
  bool is_float;
  std::int32_t* packed;
  std::uint16_t* rounded;
  float* narrowed;
  WideColourFlags flags{};

  template <typename D>
  void run(D d, std::size_t begin, std::size_t end) {
    const hn::Rebind<std::int32_t, D> di;
    const hn::Rebind<std::uint16_t, D> du16;
    const hn::Rebind<float, D> df;
    const auto round_and_clamp = [&](auto value, double max_value) HWY_ATTR {
      const auto shifted = hn::Add(value, hn::Set(d, 0.5));
      return hn::DemoteTo(di, hn::Min(hn::IfThenElseZero(hn::Gt(shifted, hn::Zero(d)), shifted),
                                      hn::Set(d, max_value)));
    };
    auto nan = hn::FirstN(d, 0), fraction = nan;
    for (std::size_t row = begin; row < end; row += hn::Lanes(d)) {
      auto colour = hn::Zero(di);
      const auto convert_channel = [&](int channel) HWY_ATTR {
        const auto value = hn::LoadU(d, block.columns[kRed + channel].data() + row);
        const auto integer = round_and_clamp(value, 65535);
        const auto byte = is_float ? round_and_clamp(hn::Mul(value, hn::Set(d, 255)), 255)
                                   : hn::ShiftRight<8>(integer);
        colour = hn::Or(hn::ShiftLeft<8>(colour), byte);
        nan = hn::Or(nan, hn::IsNaN(value));
        fraction = hn::Or(fraction, hn::Ne(hn::Floor(value), value));
        hn::StoreU(hn::DemoteTo(df, value), df, narrowed + channel * block.rows + row);
        return hn::DemoteTo(du16, integer);
      };
      const auto blue = convert_channel(2), green = convert_channel(1), red = convert_channel(0);
      hn::StoreInterleaved3(red, green, blue, du16, rounded + 3 * row);
      hn::StoreU(colour, di, packed + row);
    }
    flags.has_nan |= !hn::AllFalse(d, nan);
    flags.has_fractions |= !hn::AllFalse(d, fraction);
  }
};

WideColourFlags convert_wide_colours(const RowBlock& block, bool is_float, Point* points,
                                     std::uint16_t* rounded, float* narrowed) {
  std::int32_t packed[RowBlock::kMaxRows];
  WideColourKernel kernel{block, is_float, packed, rounded, narrowed};
  run_row_kernel(block.rows, kernel);
  for (std::size_t row = 0, rows = block.rows; row < rows; ++row)
    points[row].colour = std::bit_cast<Colour>(packed[row]);
  return kernel.flags;
}

struct CountTriplesKernel {
  const RowBlock& block;
  TripleCounts counts{};

  template <typename D>
  void run(D d, std::size_t begin, std::size_t end) {
    // The tolerance of 2% allows for two decimals and for 8-bit quantisation.
    const auto min_square = hn::Set(d, 0.98 * 0.98), max_square = hn::Set(d, 1.02 * 1.02);
    std::size_t non_zero_count = 0, unit_count = 0;
    auto negative = hn::FirstN(d, 0);
    for (std::size_t row = begin; row < end; row += hn::Lanes(d)) {
      const auto x = hn::LoadU(d, &block.columns[kRed][row]);
      const auto y = hn::LoadU(d, &block.columns[kGreen][row]);
      const auto z = hn::LoadU(d, &block.columns[kBlue][row]);
      const auto square = hn::Add(hn::Add(hn::Mul(x, x), hn::Mul(y, y)), hn::Mul(z, z));
      const auto non_zero = hn::Gt(square, hn::Zero(d));
      non_zero_count += hn::CountTrue(d, non_zero);
      unit_count +=
          hn::CountTrue(d, hn::And(hn::Ge(square, min_square), hn::Le(square, max_square)));
      negative =
          hn::Or(negative, hn::And(non_zero, hn::Lt(hn::Min(hn::Min(x, y), z), hn::Zero(d))));
    }
    counts.non_zero += non_zero_count;
    counts.unit_length += unit_count;
    counts.has_negative |= !hn::AllFalse(d, negative);
  }
};

TripleCounts count_triples(const RowBlock& block) {
  CountTriplesKernel kernel{block};
  run_row_kernel(block.rows, kernel);
  return kernel.counts;
}

template <typename T>
HWY_INLINE std::size_t count_greater_values(std::span<const T> values, T threshold) {
  const hn::ScalableTag<T> d;
  const hn::RebindToUnsigned<decltype(d)> du;
  std::size_t count = 0, index = 0;
  while (index + hn::Lanes(d) <= values.size()) {
    // The sum of the lanes' counters must fit in 16 bits.
    const std::size_t end = std::min<std::size_t>(values.size(), index + UINT16_MAX);
    auto counts = hn::Zero(du);
    for (; index + hn::Lanes(d) <= end; index += hn::Lanes(d)) {
      const auto is_greater = hn::Gt(hn::LoadU(d, &values[index]), hn::Set(d, threshold));
      counts = hn::Sub(counts, hn::BitCast(du, hn::VecFromMask(d, is_greater)));
    }
    count += hn::GetLane(hn::SumOfLanes(du, counts));
  }
  for (; index < values.size(); ++index) count += values[index] > threshold;
  return count;
}

std::size_t count_greater_floats(std::span<const float> values, float threshold) {
  return count_greater_values(values, threshold);
}

std::size_t count_greater_integers(std::span<const std::uint16_t> values, std::uint16_t threshold) {
  return count_greater_values(values, threshold);
}

WideningFlags test_widening(std::span<const std::uint16_t> values) {
  WideningFlags flags;
  std::size_t index = 0;
  const auto test_values = [&](auto d) HWY_ATTR {
    auto low_bits = hn::Zero(d), differing_bits = hn::Zero(d);
    for (; index + hn::Lanes(d) <= values.size(); index += hn::Lanes(d)) {
      const auto value = hn::LoadU(d, &values[index]);
      const auto low_byte = hn::And(value, hn::Set(d, 255));
      low_bits = hn::Or(low_bits, low_byte);
      differing_bits = hn::Or(differing_bits, hn::Xor(low_byte, hn::ShiftRight<8>(value)));
    }
    flags.are_multiples_of_256 &= hn::AllTrue(d, hn::Eq(low_bits, hn::Zero(d)));
    flags.are_multiples_of_257 &= hn::AllTrue(d, hn::Eq(differing_bits, hn::Zero(d)));
  };
  test_values(hn::ScalableTag<std::uint16_t>());
  test_values(hn::CappedTag<std::uint16_t, 1>());
  return flags;
}

// In the next two kernels, the lanes hold the four 32-bit words of one point. Narrower vectors need
// several passes.

std::pair<Point, Point> compute_integer_bounds(std::span<const Point> points) {
  const hn::CappedTag<std::int32_t, 4> d;
  const hn::Rebind<float, decltype(d)> df;
  std::array<std::int32_t, 4> mins, maxes;
  for (std::size_t word = 0; word < 4; word += hn::Lanes(d)) {
    auto min = hn::Set(d, std::numeric_limits<std::int32_t>::max());
    auto max = hn::Set(d, std::numeric_limits<std::int32_t>::min());
    for (const Point& point : points) {
      const auto value = hn::BitCast(d, hn::LoadU(df, &point.x + word));
      min = hn::Min(min, value);
      max = hn::Max(max, value);
    }
    hn::StoreU(min, d, &mins[word]);
    hn::StoreU(max, d, &maxes[word]);
  }
  return {std::bit_cast<Point>(mins), std::bit_cast<Point>(maxes)};
}

void scale_integer_points(const Vec3d& scale, const Vec3d& offset, const Origin& origin,
                          std::span<Point> points) {
  const hn::CappedTag<double, 4> d;
  const hn::Rebind<std::int32_t, decltype(d)> di;
  const hn::Rebind<float, decltype(d)> df;
  for (std::size_t axis = 0; axis < 3; axis += hn::Lanes(d)) {
    const auto load_axes = [&](const Vec3d& v) HWY_ATTR {
      return hn::LoadU(d, std::array{v.x, v.y, v.z, 0.0}.data() + axis);
    };
    const auto scales = load_axes(scale), offsets = load_axes(offset), shifts = load_axes(origin);
    const auto is_axis = hn::FirstN(df, 3 - axis);
    for (Point& point : points) {
      const auto words = hn::LoadU(df, &point.x + axis);
      const auto position =
          hn::Add(hn::Mul(hn::PromoteTo(d, hn::BitCast(di, words)), scales), offsets);
      hn::StoreU(hn::IfThenElse(is_axis, hn::DemoteTo(df, hn::Sub(position, shifts)), words), df,
                 &point.x + axis);
    }
  }
}

}  // namespace pcqa::io::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pcqa::io {

HWY_EXPORT(narrow_coordinates);
HWY_EXPORT(pack_byte_colours);
HWY_EXPORT(convert_wide_colours);
HWY_EXPORT(compute_integer_bounds);
HWY_EXPORT(scale_integer_points);
HWY_EXPORT(count_greater_floats);
HWY_EXPORT(count_greater_integers);
HWY_EXPORT(count_triples);
HWY_EXPORT(test_widening);

WideningFlags test_widening(std::span<const std::uint16_t> values) {
  return HWY_DYNAMIC_DISPATCH(test_widening)(values);
}

TripleCounts count_triples(const RowBlock& block) {
  return HWY_DYNAMIC_DISPATCH(count_triples)(block);
}

std::size_t count_greater(std::span<const float> values, float threshold) {
  return HWY_DYNAMIC_DISPATCH(count_greater_floats)(values, threshold);
}

std::size_t count_greater(std::span<const std::uint16_t> values, std::uint16_t threshold) {
  return HWY_DYNAMIC_DISPATCH(count_greater_integers)(values, threshold);
}

WideColourFlags convert_wide_colours(const RowBlock& block, bool is_float, Point* points,
                                     std::uint16_t* rounded, float* narrowed) {
  return HWY_DYNAMIC_DISPATCH(convert_wide_colours)(block, is_float, points, rounded, narrowed);
}

std::pair<Point, Point> compute_integer_bounds(std::span<const Point> points) {
  return HWY_DYNAMIC_DISPATCH(compute_integer_bounds)(points);
}

void scale_integer_points(const Vec3d& scale, const Vec3d& offset, const Origin& origin,
                          std::span<Point> points) {
  HWY_DYNAMIC_DISPATCH(scale_integer_points)(scale, offset, origin, points);
}

NarrowedBlock narrow_coordinates(const RowBlock& block, Point* points) {
  return HWY_DYNAMIC_DISPATCH(narrow_coordinates)(block, points);
}

bool pack_byte_colours(const RowBlock& block, Point* points) {
  return HWY_DYNAMIC_DISPATCH(pack_byte_colours)(block, points);
}

}  // namespace pcqa::io
#endif
