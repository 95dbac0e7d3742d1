#pragma once

#include <cstddef>
#include <vector>

#include "core/metrics/metric_descriptor.h"

namespace pcqa::analysis {

// The statistics of one measure over the frames of a sequence.
struct FrameStatistics {
  // Over the frames that are not lossless. It is infinite only if all frames are lossless.
  double mean = 0;
  double harmonic_mean = 0;  // NaN if a value is negative.
  double minimum = 0;
  double maximum = 0;
  // Percentiles interpolate linearly between the two nearest ranks.
  double percentile_5 = 0;
  double percentile_95 = 0;
  // The first frame that has the minimum, or the maximum if lower values are better.
  std::size_t worst_index = 0;
  // The number of frames whose value is +infinity, as the PSNR of a lossless frame is.
  std::size_t lossless_count = 0;
};

// `values` must not be empty.
FrameStatistics pool_frames(std::vector<double> values,
                            Direction direction = Direction::kHigherIsBetter);

}  // namespace pcqa::analysis
