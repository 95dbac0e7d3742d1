#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "core/base/workers.h"
#include "core/cloud/deduplicate.h"
#include "core/cloud/robust_extent.h"
#include "core/error_map/options.h"
#include "core/error_map/scalar_field.h"

namespace pcqa::error_map {

// The input of the file encoders. The map's points are the reference's, and then the strays.
struct Scene {
  const ErrorMapOptions& options;
  const MergedCloud& reference;
  const MergedCloud& distorted;
  RobustExtent extent;  // The reference's.
  const ScalarField& field;
  std::span<const float> values;  // By rank in the reference. Empty for the HTML viewer.
  std::span<const Point> strays;

  std::size_t size() const { return reference.points.size() + strays.size(); }
  bool is_stray(std::size_t i) const { return i >= reference.points.size(); }
  float get_value(std::size_t i) const { return is_stray(i) ? field.stray_value : values[i]; }
  const Point& get_point(std::size_t i) const {
    return is_stray(i) ? strays[i - reference.points.size()] : reference.points[i];
  }
};

// An upper bound on the size of one row of a PLY map.
constexpr std::uint64_t kPlyPointBytes = 3 * sizeof(double) + 3 + 2 * sizeof(float) + 1;
std::string encode_ply(const Scene& scene, const Workers& workers);

// An upper bound on the memory that encode_png uses, including the file.
std::uint64_t estimate_png_bytes(int threads);
std::string encode_png(const Scene& scene, const Workers& workers);

}  // namespace pcqa::error_map
