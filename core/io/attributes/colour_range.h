#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <optional>
#include <span>

#include "core/io/attributes/block_kernels.h"

namespace pcqa::io {

// Counts channel values against each candidate for the value of full intensity, so that the range
// follows from most of the values and not from outliers.
class ColourHistogram {
 public:
  static constexpr double kUnitRange = 1;

  // The candidates are 1 and 2^colour_bits - 1, or 1, 255, 1023, 4095 and 65535 for 0 bits.
  explicit ColourHistogram(int colour_bits);

  // `values` contains no NaN.
  void add(std::span<const float> values);
  void add(std::span<const std::uint16_t> values);
  void merge(const ColourHistogram& other);

  bool is_all_zero() const { return positive_count_ == 0 && get_clamped_count(kUnitRange) == 0; }

  // Whether `range` is a candidate, and only outliers are far above it.
  bool fits_range(double range) const;

  // Like fits_range, for the range of a reference of the same type. It allows more outliers, so
  // that two clouds near the threshold do not get different ranges.
  bool fits_reference_range(double range) const;

  // The smallest candidate from `min_range` on that fits, or 65535 for widened 8-bit values.
  // `reference_range` is the range of the reference, whatever its type, or 0 without one.
  std::optional<double> infer_range(double min_range, double reference_range,
                                    bool has_fractions) const;

  // The number of values that are more than half a step outside 0 to `range`, a candidate.
  std::uint64_t get_clamped_count(double range) const;

 private:
  struct Candidate {
    double range = 0;
    std::uint64_t below_count = 0;
    std::uint64_t above_count = 0;
    std::uint64_t high_overshoot_count = 0;  // More than a sixteenth above, outliers included.
    std::uint64_t far_above_count = 0;
  };

  template <typename T>
  void add_values(std::span<const T> values);
  template <typename T>
  void track_widening(std::span<const T> values);
  bool has_widened_bytes() const;
  bool has_excessive_overshoot(const Candidate& candidate) const;
  bool has_isolated_outliers(const Candidate& candidate) const;
  const Candidate* find_candidate(double range) const;
  std::span<const Candidate> get_candidates() const {
    return {candidates_.data(), candidate_count_};
  }

  std::array<Candidate, 5> candidates_{{{1}, {255}, {1023}, {4095}, {65535}}};
  std::size_t candidate_count_ = candidates_.size();
  std::uint64_t positive_count_ = 0;
  WideningFlags widening_;
  std::bitset<256> high_bytes_;  // Collected only until has_widened_bytes is decided.
};

}  // namespace pcqa::io
