#pragma once

#include <span>

#include "core/metrics/traversal_order/traversal_search.h"
#include "core/search/cloud_index.h"

namespace pcqa::pcqm {

// One cloud's values at a reference point.
struct CloudValues {
  float curvature, lightness, chroma;
};

// What a reference point contributes to the neighbourhoods that contain it.
struct PointValues {
  Vec3f projection_offset;  // From the point to its projection on the distorted surface.
  float hue_difference;
  CloudValues reference, distorted;
};

// `scale` times the mean curvature of the unmerged points of `cloud` that are nearer than `radius`
// to each point of `queries`, by rank in `queries`.
LargeArray<float> compute_curvatures(const CloudIndex& cloud, const CloudIndex& queries,
                                     double radius, double scale, const Workers& workers);

struct ProjectionArguments {
  const CloudIndex& reference;
  const CloudIndex& distorted;
  // Empty if each reference point is its own projection, and has the same rank in both clouds.
  TraversalTreeSource get_distorted_tree;
  std::size_t k;
  // By rank in the reference.
  std::span<const float> reference_curvatures;
  std::span<const float> distorted_curvatures;
};

// The values of each of the reference's unmerged points.
LargeArray<PointValues> compute_point_values(const ProjectionArguments& arguments,
                                             const Workers& workers);

}  // namespace pcqa::pcqm
