#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

namespace pcqa::analysis {

inline constexpr const char* kFlickerKind = "flicker";

struct FrameBrightness {
  // The mean luma of the distorted cloud minus that of its reference, in 8-bit levels.
  double luma_offset = 0;
  double reference_point_count = 0;
};

// Each argument is a mean (R, G, B). Returns nothing if either is empty.
std::optional<double> compute_luma_offset(std::span<const double> reference_rgb,
                                          std::span<const double> distorted_rgb);

// Takes the frames of one sequence, in order.
class FlickerDetector {
 public:
  // Returns the message of a flicker finding if the frame's brightness jumps from the previous
  // frame's in a way that the reference's does not. `brightness` is empty if it is unknown.
  std::optional<std::string> add_frame(const std::optional<FrameBrightness>& brightness);

  // Whether there were at least two frames, each with a known brightness.
  bool has_tested_sequence() const { return frame_count_ > 1 && !has_unknown_brightness_; }

 private:
  std::optional<FrameBrightness> previous_;
  std::size_t frame_count_ = 0;
  bool has_unknown_brightness_ = false;
};

}  // namespace pcqa::analysis
