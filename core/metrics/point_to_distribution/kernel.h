#pragma once

#include <span>

#include "core/metrics/traversal_order/traversal_search.h"
#include "core/search/cloud_index.h"

namespace pcqa::point_to_distribution {

struct ColouredCloud {
  const CloudIndex& index;
  std::span<const Point> points;  // By rank, with the mean colour of duplicates rounded down.
};

struct KernelArguments {
  const ColouredCloud& source;
  const ColouredCloud& target;
  TraversalTreeSource get_target_tree;
  std::size_t k;
  double unit;  // Of length.
  // The clouds have the same positions, so one search serves both directions.
  bool is_symmetric;
};

// Means over the source cloud.
struct MeanDistances {
  double geometry;
  double luminance;
  double reverse_luminance;  // Only if `is_symmetric`.
};

MeanDistances measure_direction(const KernelArguments& arguments, const Workers& workers);

}  // namespace pcqa::point_to_distribution
