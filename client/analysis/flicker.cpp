#include "client/analysis/flicker.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <utility>

#include "core/cloud/luma.h"

namespace pcqa::analysis {
namespace {

// At mid-grey, 5 levels are about 8% of the displayed luminance, several times the threshold at
// which viewers detect flicker.
constexpr double kMinLumaJump = 5;
// References whose point counts differ by more are a scene cut, or unrelated clouds.
constexpr double kMaxPointCountRatio = 1.25;

}  // namespace

std::optional<double> compute_luma_offset(std::span<const double> reference_rgb,
                                          std::span<const double> distorted_rgb) {
  if (reference_rgb.size() != 3 || distorted_rgb.size() != 3) return std::nullopt;
  return compute_luma({distorted_rgb[0], distorted_rgb[1], distorted_rgb[2]}) -
         compute_luma({reference_rgb[0], reference_rgb[1], reference_rgb[2]});
}

std::optional<std::string> FlickerDetector::add_frame(
    const std::optional<FrameBrightness>& brightness) {
  ++frame_count_;
  has_unknown_brightness_ |= !brightness;
  const std::optional<FrameBrightness> previous = std::exchange(previous_, brightness);
  if (!previous || !brightness) return std::nullopt;
  const auto [smaller, larger] =
      std::minmax(previous->reference_point_count, brightness->reference_point_count);
  const double jump = brightness->luma_offset - previous->luma_offset;
  if (std::abs(jump) < kMinLumaJump || larger > kMaxPointCountRatio * smaller) return std::nullopt;
  return std::format(
      "the brightness jumps by {:+.0f} levels from the previous frame, relative to the reference; "
      "a frame's score does not include flicker",
      jump);
}

}  // namespace pcqa::analysis
