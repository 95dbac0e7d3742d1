#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/base/large_array.h"
#include "core/error_map/scalar_field.h"

namespace pcqa::error_map {

// A level is a position on a field's colour scale, from 0 (best) to kWorstLevel.
inline constexpr std::uint8_t kWorstLevel = 254;
inline constexpr std::uint8_t kUndefinedLevel = 255;

// The level of every scalar field at every reference point.
class LevelTable {
 public:
  struct Column {
    ScalarField field;
    std::size_t offset;  // In a row.
    std::uint8_t stray_level;
  };

  // The bytes for each point.
  static std::size_t get_row_size();

  // The first column is `first_predictor`, or the damage if that is empty.
  LevelTable(const std::string& first_predictor, Channels channels, double reference_size,
             std::size_t point_count);

  // Takes one point's samples from the source metric. Threads may set different rows concurrently.
  void set_row(std::uint32_t rank, std::span<const float> samples);

  // One for each field that is measured.
  const std::vector<Column>& columns() const { return columns_; }
  std::uint8_t get_level(std::uint32_t rank, const Column& column) const {
    return levels_[rank * row_size_ + column.offset];
  }

 private:
  std::size_t row_size_ = get_row_size();  // Each predictor's level, and then the damage.
  ScalarField damage_;
  std::vector<Column> columns_;
  std::vector<float> best_values_, scales_;  // By predictor.
  LargeArray<std::uint8_t> levels_;
};

}  // namespace pcqa::error_map
