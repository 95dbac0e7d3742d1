#pragma once

#include <array>
#include <span>

#include "core/integrity/region_errors.h"

namespace pcqa::integrity {

// How the whole cloud's colours changed, as a robust gain and a loss of detail for each channel of
// YCbCr. Such a change gives the largest error where the colour is least typical, such as a red
// mark on a grey statue, but is not local damage.
class ColourTrend {
 public:
  explicit ColourTrend(std::span<const Region> regions);

  // The RMS error, in levels, that the trend causes in `region`, which must have colour matches.
  double predict_error(const Region& region) const;

 private:
  struct ChannelTrend {
    double median_level = 0;  // Of the reference.
    double gain_error = 0;    // The error per level of distance from `median_level`.
    double detail_loss = 0;   // The error per level of standard deviation within a region.
  };

  static ChannelTrend fit_channel(std::span<const Region* const> regions, int channel);

  std::array<ChannelTrend, 3> channels_{};
};

}  // namespace pcqa::integrity
