#pragma once

#include <optional>

#include "client/analysis/flicker.h"
#include "pcqa/v1/service.pb.h"

namespace pcqa::batch {

// Nothing unless both clouds have colour.
inline std::optional<analysis::FrameBrightness> get_frame_brightness(const v1::Answer& answer) {
  const auto& reference = answer.reference_counts().mean_rgb();
  const auto& distorted = answer.distorted_counts().mean_rgb();
  const std::optional<double> offset = analysis::compute_luma_offset(
      std::span(reference.data(), reference.size()), std::span(distorted.data(), distorted.size()));
  if (!offset || answer.has_error()) return std::nullopt;
  return analysis::FrameBrightness{*offset,
                                   static_cast<double>(answer.reference_counts().points())};
}

}  // namespace pcqa::batch
