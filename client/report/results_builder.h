#pragma once

#include <cstddef>
#include <map>
#include <memory_resource>
#include <string>
#include <tuple>

#include "client/report/results.h"

namespace pcqa::report {

// Groups the rows of the input files by content, codec and encode.
class ResultsBuilder {
 public:
  struct EncodeId {
    std::size_t content = 0;
    std::size_t codec = 0;
    std::size_t encode = 0;
  };

  // Returns the index of the codec with that name, which is added if it is new.
  std::size_t add_codec(const std::string& name);

  // Appends an encode. If `is_frame_row` and `rate_label` is not empty, all calls with the same
  // three names return one encode.
  EncodeId add_encode(const std::string& content, const std::string& codec,
                      const std::string& rate_label, bool is_frame_row);
  // The reference is valid until the next call of add_encode.
  Encode& get_encode(const EncodeId& id);

  // Returns the index of the measure with that name and source metric, which is added if it is new.
  std::size_t add_measure(Measure measure);

  // Returns the results' own copy of those `parameters` that bear on `measure`.
  const Settings* add_settings(const analysis::Measure& measure, Settings parameters);

  // Returns false if `frame` already has a value of the measure.
  bool set_value(Encode& encode, Frame& frame, std::size_t measure_index, double value,
                 const Settings* settings) const;

  // For the readers' temporary maps.
  std::pmr::memory_resource* arena() { return &arena_; }
  Results& results() { return results_; }

  // Sorts the encodes and frames, and computes each encode's means and rates.
  Results build(const ReadOptions& options) &&;

 private:
  Results results_;
  // Map nodes that were freed one by one would fragment the heap, and slow the page's rendering.
  std::pmr::monotonic_buffer_resource arena_;
  std::map<std::string, std::size_t> content_indices_;
  std::map<std::string, std::size_t> codec_indices_;
  std::pmr::map<std::tuple<std::size_t, std::size_t, std::string>, std::size_t> frame_row_encodes_{
      &arena_};
};

}  // namespace pcqa::report
