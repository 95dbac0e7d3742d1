#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/base/large_array.h"
#include "core/cloud/robust_extent.h"
#include "core/error_map/options.h"
#include "core/error_map/scalar_field.h"
#include "core/error_map/viewer/level_table.h"
#include "core/metrics/metric.h"
#include "core/search/cloud_index.h"

namespace pcqa {

// Shows where one distorted cloud is damaged. docs/error-maps.md describes the files.
class ErrorMap {
 public:
  // An upper bound in bytes, including the encoded file.
  static std::uint64_t memory_bytes(const ErrorMapOptions& options, std::uint64_t reference_points,
                                    std::uint64_t distorted_points, int threads);

  // `reference` must outlive the map. Throws InputError if the options name a predictor that is
  // not measured.
  ErrorMap(const ErrorMapOptions& options, Channels channels, const CloudIndex& reference);

  // The source metric must run with this observer before encode_file is called.
  SampleObserver make_observer();

  std::string encode_file(const CloudIndex& distorted, const Workers& workers) const;

 private:
  ErrorMapOptions options_;
  const CloudIndex& reference_;
  RobustExtent extent_;
  error_map::ScalarField field_;
  // The viewer shows every field, at low precision. The other formats show one.
  std::optional<error_map::LevelTable> levels_;
  LargeArray<float> values_;
};

}  // namespace pcqa
