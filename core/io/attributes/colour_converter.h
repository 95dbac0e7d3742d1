#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>

#include "core/base/workers.h"
#include "core/cloud/cloud.h"
#include "core/io/attributes/binding.h"
#include "core/io/attributes/colour_range.h"
#include "core/io/row_sink.h"

namespace pcqa::io {

// Converts colours to 8 bits. The range of floats and wide integers is known only after the last
// point, so until then each point has the colour for the likeliest range (0 to 1, or 16 bits), and
// its values are also saved as 16-bit integers.
class ColourConverter {
 public:
  // Throws InputError if `options.colour_bits` is invalid.
  ColourConverter(const Binding& binding, const FormatTraits& traits, const DecodeOptions& options);

  bool has_ambiguous_range() const {
    return storage_ == ColourStorage::kFloats || storage_ == ColourStorage::kWideIntegers;
  }
  std::size_t get_bytes_per_point() const {
    return has_ambiguous_range() ? 3 * sizeof(std::uint16_t) : 0;
  }
  void reserve_rows(std::size_t end_row, std::size_t max_rows);

  // Sets the colours of the block's points. With `has_dropped_rows`, it ignores the values of
  // dropped points. Thread-safe.
  void store_block(const RowBlock& block, bool has_dropped_rows, Point* points);

  // Like store_block, for colours with an ambiguous range in `columns` from `row` on. Thread-safe.
  void store_strided(const BinaryColumns& columns, std::size_t row, std::size_t first_row,
                     std::span<Point> points);

  // Applies the range, and sets the cloud's `has_colour`, `colour_encoding` and finding.
  void finish(Cloud& cloud, const Workers& workers);

 private:
  void store_valid_block(const RowBlock& block, Point* points);
  void store_ambiguous_block(const RowBlock& block, Point* points);
  void check_channels(const RowBlock& block) const;
  ColourEncoding choose_encoding() const;
  void apply_range(double range, std::span<Point> points, const Workers& workers) const;

  const ColourStorage storage_;
  const std::array<ScalarType, 3> channel_types_;
  const FormatTraits traits_;
  const int colour_bits_;
  const std::optional<ColourEncoding> reference_encoding_;
  LargeArray<std::uint16_t> saved_values_;  // Three for each point.

  std::mutex mutex_;
  ColourHistogram histogram_;
  bool has_fractions_ = false;
};

}  // namespace pcqa::io
