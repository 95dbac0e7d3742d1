#include "core/error_map/viewer/level_table.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/error_map/viewer/level_table.cpp"
#include <hwy/foreach_target.h>

#include "core/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// Requires at least 8 samples: the last vector overlaps the one before it.
void quantize_samples(std::span<const float> samples, const float* best_values, const float* scales,
                      std::uint8_t* levels) {
  const hn::CappedTag<float, 8> tag;
  const hn::Rebind<std::uint8_t, decltype(tag)> byte_tag;
  const std::size_t lane_count = hn::Lanes(tag);
  for (std::size_t first = 0; first < samples.size(); first += lane_count) {
    const std::size_t i = std::min(first, samples.size() - lane_count);
    const auto sample = hn::LoadU(tag, &samples[i]);
    const auto scaled = (sample - hn::LoadU(tag, best_values + i)) * hn::LoadU(tag, scales + i);
    const auto level =
        hn::IfThenElse(hn::IsFinite(sample),
                       hn::Clamp(scaled, hn::Zero(tag), hn::Set(tag, error_map::kWorstLevel)),
                       hn::Set(tag, error_map::kUndefinedLevel));
    hn::StoreU(hn::DemoteTo(byte_tag, hn::NearestInt(level)), byte_tag, levels + i);
  }
}

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "core/error_map/image.h"

namespace pcqa {

HWY_EXPORT(quantize_samples);

namespace error_map {

std::size_t LevelTable::get_row_size() { return get_source_metric().predictors.size() + 1; }

LevelTable::LevelTable(const std::string& first_predictor, Channels channels, double reference_size,
                       std::size_t point_count)
    : damage_(select_scalar_field("", channels, reference_size)),
      columns_{{damage_, row_size_ - 1, kWorstLevel}},
      best_values_(row_size_ - 1),
      scales_(row_size_ - 1),
      levels_(point_count * row_size_) {
  const auto predictors = get_source_metric().predictors;
  for (std::size_t i = 0; i < predictors.size(); ++i) {
    if (!predictors[i].is_measured_for(channels)) continue;
    const ScalarField field =
        select_scalar_field(std::string(predictors[i].name), channels, reference_size);
    best_values_[i] = static_cast<float>(field.best);
    scales_[i] = static_cast<float>(kWorstLevel / (field.worst - field.best));
    columns_.insert(field.name == first_predictor ? columns_.begin() : columns_.end(),
                    {field, i, kUndefinedLevel});
  }
}

void LevelTable::set_row(std::uint32_t rank, std::span<const float> samples) {
  std::uint8_t* row = &levels_[rank * row_size_];
  HWY_DYNAMIC_DISPATCH(quantize_samples)(samples, best_values_.data(), scales_.data(), row);
  row[row_size_ - 1] = round_to_byte(damage_.compute_value(samples) * kWorstLevel);
}

}  // namespace error_map
}  // namespace pcqa
#endif
