#include "core/registration/alignment.h"

#include <fmt/format.h>

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace pcqa::registration {
namespace {

// The precision of float coordinates, as a fraction of the cloud's size.
constexpr double kFloatNoise = 1e-6;
// The rounding error of a scaling round trip in float, in voxels.
constexpr double kVoxelNoise = 0.01;

double round_to_power_of_two(double value) { return std::exp2(std::round(std::log2(value))); }

double round_to_digits(double value, int digits) {
  const double unit = std::pow(10.0, std::floor(std::log10(value)) + 1 - digits);
  return std::round(value / unit) * unit;
}

double round_scale(double scale, double relative_tolerance) {
  const auto get_relative_error = [&](double candidate) { return std::abs(candidate / scale - 1); };
  const double binary = round_to_power_of_two(scale);
  if (get_relative_error(binary) <= relative_tolerance) return binary;
  // Numbers of two significant digits are densely spaced, so they get a smaller tolerance.
  for (const auto& [digits, tolerance] :
       {std::pair(1, relative_tolerance), {2, relative_tolerance / 8 + kFloatNoise}}) {
    for (const double candidate :
         {round_to_digits(scale, digits), 1 / round_to_digits(1 / scale, digits)}) {
      if (get_relative_error(candidate) <= tolerance) return candidate;
    }
  }
  return scale;
}

}  // namespace

ScaleTranslation to_stored_transform(const ScaleTranslation& alignment, const Cloud& reference,
                                     const Cloud& distorted) {
  return ScaleTranslation{1, distorted.origin}.compose_with(alignment).compose_with(
      ScaleTranslation{1, reference.origin}.invert());
}

ScaleTranslation round_alignment(const AlignmentEstimate& estimate, const MergedCloud& reference,
                                 const MergedCloud& distorted) {
  const auto& [centre, size] = estimate.reference;
  const double noise = kFloatNoise * size;
  // A codec that rounds halves up moves the whole surface by a part of its step, and noise dilates
  // it. Both are distortions, not misalignments.
  const double spacing = estimate.reference.estimate_spacing(distorted.points.size());
  const double tolerance = std::min(spacing, 20 * estimate.residual) + noise;
  const bool has_same_size = std::abs(estimate.fit.scale - 1) * size / 2 <= tolerance;
  const double scale =
      has_same_size ? 1 : round_scale(estimate.fit.scale, (2 * estimate.residual + noise) / size);
  const bool share_integer_grid = reference.has_integer_coordinates &&
                                  distorted.has_integer_coordinates && scale == std::round(scale);

  // The rounded scale is applied about the centre, where the fit is most accurate.
  const Vec3d from = ScaleTranslation{1, distorted.origin}(estimate.fit.invert()(centre));
  const Vec3d to = ScaleTranslation{1, reference.origin}(centre);
  ScaleTranslation rounded{scale};
  for (int axis = 0; axis < 3; ++axis) {
    const double offset = to[axis] - scale * from[axis];
    if (std::abs(offset) > tolerance)
      rounded.offset[axis] = share_integer_grid ? std::round(offset) : offset;
  }
  return rounded;
}

std::string format_alignment(const ScaleTranslation& alignment, double reference_size) {
  std::string scaled = fmt::format("multiplied by {:.6g}", alignment.scale);
  if (alignment.offset == Vec3d{}) return scaled;
  // To a ten-thousandth of the size, however far the cloud lies from the origin.
  const double unit = std::pow(10.0, std::floor(std::log10(reference_size)) - 4);
  const auto round_offset = [&](int axis) {
    return std::round(alignment.offset[axis] / unit) * unit + 0.0;
  };
  const std::string moved = fmt::format("moved by ({:.12g}, {:.12g}, {:.12g})", round_offset(0),
                                        round_offset(1), round_offset(2));
  return alignment.scale == 1 ? moved : scaled + " and then " + moved;
}

void apply_alignment(const ScaleTranslation& alignment, const MergedCloud& reference,
                     MergedCloud& distorted, const Workers& workers) {
  const ScaleTranslation transform = to_stored_transform(alignment, reference, distorted);
  // On a voxel grid most distances tie, and any rounding error would reorder the neighbours.
  const bool is_exact =
      transform.scale == round_to_power_of_two(transform.scale) &&
      std::ranges::all_of(transform.offset, [](double o) { return o == std::round(o); });
  const double snap_distance = reference.has_integer_coordinates && !is_exact ? kVoxelNoise : 0;
  const auto to_stored_coordinate = [&](double value) {
    const double nearest_integer = std::nearbyint(value);
    if (std::abs(value - nearest_integer) < snap_distance) value = nearest_integer;
    return static_cast<float>(std::clamp<double>(value, -FLT_MAX, FLT_MAX));
  };
  const FileOrder file_order =
      distorted.file_indices.empty() ? FileOrder::kDiscard : FileOrder::kKeep;
  if (file_order == FileOrder::kKeep)
    distorted = MergedCloud{restore_file_order(std::move(distorted))};
  constexpr std::size_t kTransformChunkSize = 1UZ << 16;
  workers.for_each_range(
      distorted.points.size(), kTransformChunkSize, [&](std::size_t begin, std::size_t end) {
        for (Point& point : std::span(distorted.points).subspan(begin, end - begin)) {
          const Vec3d moved = transform(point);
          point = {to_stored_coordinate(moved[0]), to_stored_coordinate(moved[1]),
                   to_stored_coordinate(moved[2]), point.colour};
        }
      });
  distorted.origin = reference.origin;
  const std::uint64_t earlier_duplicates = distorted.duplicates;
  distorted = merge_duplicates(std::move(distorted), workers, file_order);
  distorted.duplicates += earlier_duplicates;
}

}  // namespace pcqa::registration
