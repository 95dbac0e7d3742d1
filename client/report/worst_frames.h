#pragma once

#include <cstddef>
#include <vector>

#include "client/report/results.h"

namespace pcqa::report {

// The length of each list of worst frames.
inline constexpr int kWorstFrameCount = 10;

// The worst frame of one encode, by the first measure of the results.
struct WorstFrame {
  const Content* content;
  std::size_t codec;
  const Frame* frame;
  double value;
  double deviation;  // From the encode's mean. NaN for a still cloud, or an encode without a mean.
};

// At most `count` frames, worst first by `key`. Each encode gives only one, so that the lowest rate
// does not fill the list.
std::vector<WorstFrame> find_worst_frames(const Results& results, double WorstFrame::* key,
                                          std::size_t count);

}  // namespace pcqa::report
