#include "core/io/attributes/colour_range.h"

#include <algorithm>
#include <limits>
#include <type_traits>

namespace pcqa::io {
namespace {

// Half an 8-bit step in the unit range, and half a stored step in the others.
double get_half_step(double range) {
  return range == ColourHistogram::kUnitRange ? 0.5 / 255 : 0.5;
}

// A value up to this limit is overshoot, and no evidence of a larger range.
double get_overshoot_limit(double range) {
  return range == ColourHistogram::kUnitRange ? 1.999 : 1.25 * range;
}

template <typename T>
std::uint64_t count_above(std::span<const T> values, double threshold) {
  if (threshold >= std::numeric_limits<T>::max()) return 0;
  return count_greater(values, static_cast<T>(threshold));
}

}  // namespace

ColourHistogram::ColourHistogram(int colour_bits) {
  if (colour_bits == 0) return;
  candidates_[1].range = (1 << colour_bits) - 1;
  candidate_count_ = 2;
}

// Stops at the first value that excludes both widenings.
template <typename T>
void ColourHistogram::track_widening(std::span<const T> values) {
  constexpr bool kIsInteger = std::is_integral_v<T>;
  if constexpr (kIsInteger) widening_ &= test_widening(values);
  for (const T value : values) {
    const unsigned integer = std::clamp<T>(value, 0, 65535);
    if constexpr (!kIsInteger) {
      const bool is_exact = static_cast<T>(integer) == value;
      widening_ &= {is_exact && integer % 256 == 0, is_exact && integer % 257 == 0};
    }
    if (!widening_.is_widened()) return;
    if (high_bytes_[integer >> 8]) continue;
    high_bytes_[integer >> 8] = true;
    if (kIsInteger && has_widened_bytes()) return;
  }
}

template <typename T>
void ColourHistogram::add_values(std::span<const T> values) {
  const std::uint64_t positive_count = count_above(values, 0);
  positive_count_ += positive_count;
  if (positive_count > 0 || std::is_signed_v<T>) track_widening(values);
  // The thresholds ascend, so after a count of zero all the later counts are zero.
  std::uint64_t above = 1;
  std::uint64_t below = std::is_signed_v<T>;
  for (Candidate& candidate : std::span(candidates_).first(candidate_count_)) {
    const double half_step = get_half_step(candidate.range);
    if constexpr (std::is_signed_v<T>) {
      if (below > 0) below = values.size() - count_greater(values, static_cast<T>(-half_step));
    }
    candidate.below_count += below;
    if (above > 0) above = count_above(values, candidate.range + half_step);
    candidate.above_count += above;
    if (above > 0) above = count_above(values, candidate.range * 17 / 16);
    candidate.high_overshoot_count += above;
    if (above > 0) above = count_above(values, get_overshoot_limit(candidate.range));
    candidate.far_above_count += above;
  }
}

void ColourHistogram::add(std::span<const float> values) { add_values(values); }
void ColourHistogram::add(std::span<const std::uint16_t> values) { add_values(values); }

void ColourHistogram::merge(const ColourHistogram& other) {
  positive_count_ += other.positive_count_;
  widening_ &= other.widening_;
  high_bytes_ |= other.high_bytes_;
  for (std::size_t i = 0; i < candidate_count_; ++i) {
    candidates_[i].below_count += other.candidates_[i].below_count;
    candidates_[i].above_count += other.candidates_[i].above_count;
    candidates_[i].high_overshoot_count += other.candidates_[i].high_overshoot_count;
    candidates_[i].far_above_count += other.candidates_[i].far_above_count;
  }
}

const ColourHistogram::Candidate* ColourHistogram::find_candidate(double range) const {
  const auto candidates = get_candidates();
  const auto candidate = std::ranges::find(candidates, range, &Candidate::range);
  return candidate == candidates.end() ? nullptr : &*candidate;
}

// Zeros are not counted, since they fit every range: most of a scan may be uncoloured.
bool ColourHistogram::fits_range(double range) const {
  const Candidate* const candidate = find_candidate(range);
  if (candidate == nullptr) return false;
  const std::uint64_t outlier_count = candidate->far_above_count;
  // In any larger range, values under 2 are black.
  if (range == kUnitRange) return outlier_count <= positive_count_ / 4;
  // One point's three channels count as outliers even in a small cloud.
  if (outlier_count <= positive_count_ / 100 + std::min<std::uint64_t>(3, positive_count_ / 20))
    return true;
  // More are accepted if they are all beyond the next range too, as no-data markers are.
  return outlier_count <= positive_count_ / 10 && candidate != &get_candidates().back() &&
         candidate[1].far_above_count == outlier_count;
}

bool ColourHistogram::fits_reference_range(double range) const {
  const Candidate* const candidate = find_candidate(range);
  return fits_range(range) ||
         (candidate != nullptr && candidate->far_above_count <= positive_count_ / 10);
}

// Fewer positive levels are no evidence: 10-bit colour has the multiples 256, 512 and 768.
bool ColourHistogram::has_widened_bytes() const {
  constexpr std::size_t kMinLevelCount = 4;
  return widening_.is_widened() && (high_bytes_ >> 1).count() >= kMinLevelCount;
}

// Whether the values above the range are dark colours of the next range. A decoder that does not
// clamp usually writes negative values too.
bool ColourHistogram::has_excessive_overshoot(const Candidate& candidate) const {
  return candidate.range != kUnitRange && &candidate != &get_candidates().back() &&
         candidate.below_count == 0 &&
         candidate.high_overshoot_count - candidate.far_above_count > positive_count_ / 20 + 3;
}

// Whether a gap separates the outliers from the other values, unlike the tail of a larger range.
bool ColourHistogram::has_isolated_outliers(const Candidate& candidate) const {
  const std::uint64_t outlier_count = candidate.far_above_count;
  return outlier_count <= positive_count_ / 20 &&
         candidate.high_overshoot_count - outlier_count <= outlier_count / 8;
}

std::optional<double> ColourHistogram::infer_range(double min_range, double reference_range,
                                                   bool has_fractions) const {
  if (has_widened_bytes()) return get_candidates().back().range;
  for (const Candidate& candidate : get_candidates()) {
    if (candidate.range < min_range) continue;
    const bool fits = fits_range(candidate.range);
    if (candidate.range == reference_range
            ? fits || has_isolated_outliers(candidate)
            : fits && (has_fractions || !has_excessive_overshoot(candidate)))
      return candidate.range;
  }
  return std::nullopt;
}

std::uint64_t ColourHistogram::get_clamped_count(double range) const {
  const Candidate& candidate = *find_candidate(range);
  return candidate.below_count + candidate.above_count;
}

}  // namespace pcqa::io
