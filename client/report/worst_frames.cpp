#include "client/report/worst_frames.h"

#include <algorithm>
#include <cmath>

namespace pcqa::report {
namespace {

// Null if no frame has a finite value.
const Frame* find_worst_frame(const Encode& encode, const Measure& measure) {
  const Frame* worst = nullptr;
  for (const Frame& frame : encode.frames) {
    const double value = frame.get_value(measure);
    if (!std::isfinite(value)) continue;
    if (!worst || measure.get_sign() * (value - worst->get_value(measure)) < 0) worst = &frame;
  }
  return worst;
}

}  // namespace

std::vector<WorstFrame> find_worst_frames(const Results& results, double WorstFrame::* key,
                                          std::size_t count) {
  if (results.measures.empty()) return {};
  const Measure& measure = results.measures.front();
  std::vector<WorstFrame> frames;
  for (const Content& content : results.contents) {
    for (const auto& [codec, encodes] : content.encodes) {
      for (const Encode& encode : encodes) {
        const Frame* frame = find_worst_frame(encode, measure);
        if (!frame || encode.is_from_table) continue;
        const double value = frame->get_value(measure);
        const double mean = encode.frame_count > 1 ? encode.get_mean(measure) : NAN;
        const WorstFrame worst{&content, codec, frame, value, value - mean};
        if (std::isfinite(worst.*key)) frames.push_back(worst);
      }
    }
  }
  std::ranges::stable_sort(
      frames, {}, [&](const WorstFrame& frame) { return measure.get_sign() * frame.*key; });
  frames.resize(std::min(frames.size(), count));
  return frames;
}

}  // namespace pcqa::report
