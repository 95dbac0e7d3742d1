#include "core/io/attributes/colour_converter.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/io/attributes/block_kernels.h"
#include "core/io/attributes/row_blocks.h"
#include "core/io/errors.h"
#include "core/io/stream/array_growth.h"

namespace pcqa::io {
namespace {

constexpr double kUnitRange = ColourHistogram::kUnitRange;
constexpr double kMaxRange = 65535;

int validate_colour_bits(int bits) {
  if (bits != 0 && (bits < 8 || bits > 16))
    throw_error("the colour bit depth is {}, but must be from 8 to 16", bits);
  return bits;
}

// The arguments are from 0 to 255.
void set_rgb(Point& point, unsigned red, unsigned green, unsigned blue) {
  point.colour = std::bit_cast<Colour>(red | green << 8 | blue << 16);
}

int round_and_clamp(double value, double max_value) {
  return static_cast<int>(std::min(std::max(value + 0.5, 0.0), max_value));
}

// Throws InputError unless the channel contains only integers from `min_value` to `max_value`.
void check_integer_channel(const RowBlock& block, int channel, double min_value, double max_value) {
  constexpr std::array kNames = {"red", "green", "blue"};
  for (std::size_t row = 0; row < block.rows; ++row) {
    const double value = block.columns[kRed + channel][row];
    if (value >= min_value && value <= max_value && (std::abs(value) > 0x1p53 || is_integer(value)))
      continue;
    throw_error("point {}: {} is {}, which is outside the colour's range of integers from {} to {}",
                block.first_row + row + 1, kNames[channel], value, min_value, max_value);
  }
}

// An integral value is the packed integer. The floats with a colour's bits are tiny (alpha 0) or
// huge (alpha 255).
std::uint32_t get_packed_bits(double value, ColourStorage storage, std::size_t row) {
  if (value >= -0x1p31 && value < 0x1p32 && is_integer(value)) {
    return static_cast<std::uint32_t>(static_cast<std::int64_t>(value));
  }
  if (storage == ColourStorage::kPacked) {
    throw_error("point {}: the packed colour is {}, which is outside the range of 32-bit integers",
                row + 1, value);
  }
  if (std::isnan(value)) {
    throw_error(
        "point {}: the packed colour was written as 'nan', and is lost; save the file as binary",
        row + 1);
  }
  return std::bit_cast<std::uint32_t>(static_cast<float>(value));
}

void store_packed_colours(const RowBlock& block, ColourStorage storage, Point* points) {
  for (std::size_t row = 0, rows = block.rows; row < rows; ++row) {
    const std::uint32_t bits =
        get_packed_bits(block.columns[kRed][row], storage, block.first_row + row);
    set_rgb(points[row], bits >> 16 & 255, bits >> 8 & 255, bits & 255);
  }
}

void store_splat_colours(const RowBlock& block, Point* points) {
  constexpr double kDegreeZeroHarmonic = 0.2820948;  // 1 / (2 sqrt(pi)).
  for (std::size_t row = 0, rows = block.rows; row < rows; ++row) {
    const auto evaluate = [&](Column column) {
      return round_and_clamp(255 * (0.5 + kDegreeZeroHarmonic * block.columns[column][row]), 255);
    };
    set_rgb(points[row], evaluate(kRed), evaluate(kGreen), evaluate(kBlue));
  }
}

bool has_contiguous_uint16_channels(const BinaryColumns& columns) {
  return std::ranges::all_of(std::array{0, 1, 2}, [&](int channel) {
    const StridedScalars& column = columns[kRed + channel];
    return column.type == kUint16 && column.order == std::endian::native &&
           column.first == columns[kRed].first + 2 * channel;
  });
}

}  // namespace

ColourConverter::ColourConverter(const Binding& binding, const FormatTraits& traits,
                                 const DecodeOptions& options)
    : storage_(binding.colour),
      channel_types_(binding.channel_types),
      traits_(traits),
      colour_bits_(validate_colour_bits(options.colour_bits)),
      reference_encoding_(options.reference_colour),
      histogram_(colour_bits_) {}

void ColourConverter::reserve_rows(std::size_t end_row, std::size_t max_rows) {
  if (has_ambiguous_range()) grow_array(saved_values_, 3 * end_row, 3 * max_rows);
}

void ColourConverter::store_block(const RowBlock& block, bool has_dropped_rows, Point* points) {
  if (storage_ == ColourStorage::kNone) return;
  if (!has_dropped_rows) return store_valid_block(block, points);
  const bool is_packed =
      storage_ == ColourStorage::kPacked || storage_ == ColourStorage::kPackedAsFloat;
  RowBlock cleared;
  copy_colour_columns(block, kRed, is_packed ? 1 : 3, points, cleared);
  store_valid_block(cleared, points);
}

void ColourConverter::store_valid_block(const RowBlock& block, Point* points) {
  switch (storage_) {
    case ColourStorage::kNone:
      return;
    case ColourStorage::kBytes:
      if (pack_byte_colours(block, points)) return;
      for (int channel = 0; channel < 3; ++channel) check_integer_channel(block, channel, 0, 255);
      return;
    case ColourStorage::kPacked:
    case ColourStorage::kPackedAsFloat:
      return store_packed_colours(block, storage_, points);
    case ColourStorage::kSphericalHarmonics:
      check_channels(block);
      return store_splat_colours(block, points);
    case ColourStorage::kWideIntegers:
    case ColourStorage::kFloats:
      return store_ambiguous_block(block, points);
  }
}

// Throws InputError for a NaN, and for text that is outside the range of its declared type.
void ColourConverter::check_channels(const RowBlock& block) const {
  for (int channel = 0; channel < 3; ++channel) {
    const ScalarType type = channel_types_[channel];
    if (type.kind == ScalarType::kFloat) {
      const auto values = std::span(block.columns[kRed + channel]).first(block.rows);
      const auto nan = std::ranges::find_if(values, [](double value) { return std::isnan(value); });
      if (nan == values.end()) continue;
      throw_error("point {}: a colour channel is nan",
                  block.first_row + (nan - values.begin()) + 1);
    }
    if (!traits_.is_text) continue;
    const double value_count = std::ldexp(1.0, 8 * type.bytes);
    const double min_value = type.kind == ScalarType::kSigned ? -value_count / 2 : 0;
    check_integer_channel(block, channel, min_value, min_value + value_count - 1);
  }
}

void ColourConverter::store_ambiguous_block(const RowBlock& block, Point* points) {
  std::array<float, 3 * RowBlock::kMaxRows> narrowed;
  const WideColourFlags flags =
      convert_wide_colours(block, storage_ == ColourStorage::kFloats, points,
                           &saved_values_[3 * block.first_row], narrowed.data());
  const bool has_integer_text =
      traits_.is_text && std::ranges::any_of(channel_types_, [](ScalarType type) {
        return type.kind != ScalarType::kFloat;
      });
  if (flags.has_nan || has_integer_text) check_channels(block);
  ColourHistogram histogram(colour_bits_);
  histogram.add(std::span(narrowed).first(3 * block.rows));
  const std::lock_guard lock(mutex_);
  histogram_.merge(histogram);
  has_fractions_ |= flags.has_fractions;
}

void ColourConverter::store_strided(const BinaryColumns& columns, std::size_t row,
                                    std::size_t first_row, std::span<Point> points) {
  if (!has_contiguous_uint16_channels(columns)) {
    for_each_colour_block(
        &columns[kRed], row, first_row, points,
        [this](const RowBlock& block, Point* first) { store_valid_block(block, first); });
    return;
  }
  const std::span saved(&saved_values_[3 * first_row], 3 * points.size());
  const StridedScalars red = columns[kRed];
  for (std::size_t i = 0; i < points.size(); ++i) {
    const char* const channels = red.get_address(row + i);
    std::memcpy(&saved[3 * i], channels, 3 * sizeof(std::uint16_t));
    const auto get_high_byte = [&](int channel) {
      return load_scalar<std::uint8_t>(channels + 2 * channel + 1);
    };
    set_rgb(points[i], get_high_byte(0), get_high_byte(1), get_high_byte(2));
  }
  ColourHistogram histogram(colour_bits_);
  histogram.add(saved);
  const std::lock_guard lock(mutex_);
  histogram_.merge(histogram);
}

ColourEncoding ColourConverter::choose_encoding() const {
  const bool is_float = storage_ == ColourStorage::kFloats;
  ColourEncoding encoding{
      .is_floating_point = traits_.declares_types ? is_float : has_fractions_,
      .type_bits = 8 * std::ranges::max(channel_types_, {}, &ScalarType::bytes).bytes};
  if (colour_bits_ != 0) {
    // A bit depth does not apply to fractions from 0 to 1.
    const bool is_unit = has_fractions_ && histogram_.fits_range(kUnitRange);
    encoding.full_scale = is_unit ? kUnitRange : (1 << colour_bits_) - 1;
    return encoding;
  }
  const double min_range = is_float ? kUnitRange : 255;
  if (reference_encoding_) {
    encoding.full_scale = reference_encoding_->full_scale;
    if (encoding == *reference_encoding_ && encoding.full_scale >= min_range &&
        histogram_.fits_reference_range(encoding.full_scale))
      return encoding;
  }
  const std::optional<double> range = histogram_.infer_range(
      min_range, reference_encoding_ ? reference_encoding_->full_scale : 0, has_fractions_);
  if (!range)
    throw_error("more than 1% of the colour values are above {}, the largest supported range",
                kMaxRange);
  encoding.full_scale = *range;
  return encoding;
}

// Keeps the high 8 bits, which inverts both a left shift and a rescaling of 8-bit colour.
void ColourConverter::apply_range(double range, std::span<Point> points,
                                  const Workers& workers) const {
  constexpr std::size_t kStep = 1UZ << 16;
  if (range == (storage_ == ColourStorage::kFloats ? kUnitRange : kMaxRange)) return;
  const int shift = std::bit_width(static_cast<unsigned>(range)) - 8;
  workers.for_each_range(points.size(), kStep, [&](std::size_t begin, std::size_t end) {
    const auto convert = [shift](unsigned value) { return std::min(value >> shift, 255U); };
    const std::uint16_t* saved = &saved_values_[3 * begin];
    for (Point& point : points.subspan(begin, end - begin)) {
      set_rgb(point, convert(saved[0]), convert(saved[1]), convert(saved[2]));
      saved += 3;
    }
  });
}

void ColourConverter::finish(Cloud& cloud, const Workers& workers) {
  cloud.has_colour = storage_ != ColourStorage::kNone &&
                     !(traits_.is_zero_colour_absent && histogram_.is_all_zero());
  if (storage_ == ColourStorage::kSphericalHarmonics) {
    cloud.colour_encoding = {true, 8 * channel_types_[0].bytes, kUnitRange};
  }
  if (!cloud.has_colour || !has_ambiguous_range()) return;
  cloud.colour_encoding = choose_encoding();
  const double range = cloud.colour_encoding.full_scale;
  apply_range(range, cloud.points, workers);
  if (const std::uint64_t count = histogram_.get_clamped_count(range); count > 0) {
    cloud.findings.push_back(
        {"colour_clamped",
         fmt::format("{} of {} colour values were outside the range 0 to {} and were clamped",
                     count, 3 * (cloud.points.size() - cloud.dropped), range)});
  }
}

}  // namespace pcqa::io
