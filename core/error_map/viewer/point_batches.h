#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/error_map/scene.h"

namespace pcqa::error_map {

// Points of one cloud that the viewer draws with one call and one point size.
struct PointBatch {
  enum class Source { kReference, kDistorted, kStrays };

  Source source;
  std::span<const Point> points;     // The whole cloud.
  std::vector<std::uint32_t> ranks;  // The batch's points.
  double spacing;                    // In the cloud's unit.
  // To bound the page's size, only some reference points carry the levels of every field. The
  // others carry the first field alone.
  bool has_all_fields = false;
  double all_fields_spacing = spacing;  // The spacing when only the former are drawn.
};

// Selects the points of the viewer: all that are near `region_centres`, and an even subset of the
// rest. The batches take at most 13.5 MB at 6 bytes a position, 3 a colour and 1 a level.
std::vector<PointBatch> select_point_batches(const Scene& scene,
                                             std::span<const Vec3d> region_centres,
                                             const Workers& workers);

}  // namespace pcqa::error_map
