#include "core/error_map/error_map.h"

#include <algorithm>
#include <utility>

#include "core/error_map/scene.h"
#include "core/error_map/stray_points.h"
#include "core/error_map/viewer/html_writer.h"

namespace pcqa {
namespace {

// A stray is farther from the reference than this fraction of its size, and this many point
// spacings.
constexpr double kStraySizeFraction = 0.02;
constexpr double kStraySpacings = 4;

}  // namespace

std::uint64_t ErrorMap::memory_bytes(const ErrorMapOptions& options, std::uint64_t reference_points,
                                     std::uint64_t distorted_points, int threads) {
  // Every distorted point may be a stray.
  const std::uint64_t stray_bytes = distorted_points * (1 + sizeof(Point));
  if (options.format == ErrorMapOptions::Format::kHtml) {
    return stray_bytes + error_map::estimate_html_bytes(reference_points, distorted_points);
  }
  const std::uint64_t file_bytes =
      options.format == ErrorMapOptions::Format::kPly
          ? (reference_points + distorted_points) * error_map::kPlyPointBytes
          : error_map::estimate_png_bytes(threads);
  return stray_bytes + file_bytes + reference_points * sizeof(float);
}

ErrorMap::ErrorMap(const ErrorMapOptions& options, Channels channels, const CloudIndex& reference)
    : options_(options),
      reference_(reference),
      extent_(compute_robust_extent(reference.points())),
      field_(error_map::select_scalar_field(options.predictor, channels, extent_.size)) {
  if (options.format == ErrorMapOptions::Format::kHtml) {
    levels_.emplace(options.predictor, channels, extent_.size, reference.points().size());
  } else {
    values_.resize(reference.points().size());
  }
}

SampleObserver ErrorMap::make_observer() {
  if (levels_) return std::bind_front(&error_map::LevelTable::set_row, &*levels_);
  return [this](std::uint32_t rank, std::span<const float> samples) {
    values_[rank] = field_.compute_value(samples);
  };
}

std::string ErrorMap::encode_file(const CloudIndex& distorted, const Workers& workers) const {
  const double stray_radius =
      std::max(kStraySizeFraction * extent_.size,
               kStraySpacings * extent_.estimate_spacing(reference_.points().size()));
  const std::vector<Point> strays =
      error_map::find_stray_points(reference_, distorted, stray_radius, workers);
  const error_map::Scene scene{
      options_, reference_.cloud(), distorted.cloud(), extent_, field_, values_, strays};
  switch (options_.format) {
    case ErrorMapOptions::Format::kPly:
      return encode_ply(scene, workers);
    case ErrorMapOptions::Format::kPng:
      return encode_png(scene, workers);
    case ErrorMapOptions::Format::kHtml:
      return encode_html(scene, *levels_, workers);
  }
  std::unreachable();
}

}  // namespace pcqa
