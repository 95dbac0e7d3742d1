#pragma once

#include <cstdint>
#include <span>

#include "core/base/workers.h"
#include "core/cloud/bounds.h"
#include "core/cloud/cloud.h"
#include "core/cloud/colour.h"

namespace pcqa {

// Distinct points in (x, y, z) order. A point's index in `points` is its rank.
struct MergedCloud : Cloud {
  Aabbf bounds{};
  bool has_integer_coordinates = false;           // Every coordinate, in the file, is an integer.
  std::uint64_t duplicates = 0;                   // Points merged into another.
  LargeArray<DuplicateGroup> duplicate_groups{};  // Ordered by rank.

  // The following are filled only with FileOrder::kKeep. They describe the input points after a
  // stable sort by position. The last two stay empty if there are no duplicates.
  LargeArray<std::uint32_t> file_indices{};
  Cloud unmerged{};
  LargeArray<std::uint32_t> unmerged_offsets{};  // The first point of each rank, then the count.
};

// A view of points in (x, y, z) order, in which a rank may have several points.
struct SortedPoints {
  std::span<const Point> points;
  std::span<const Normal> normals;
  std::span<const float> reflectance;
  std::span<const std::uint32_t> offsets;  // Empty if a point's index is its rank.

  std::uint32_t get_begin(std::uint32_t rank) const {
    return offsets.empty() ? rank : offsets[rank];
  }
  std::uint32_t get_end(std::uint32_t rank) const { return get_begin(rank + 1); }
};

inline SortedPoints get_merged_points(const MergedCloud& cloud) {
  return {cloud.points, cloud.normals, cloud.reflectance, {}};
}

// The input points, duplicates included. `cloud` must have been merged with FileOrder::kKeep.
inline SortedPoints get_unmerged_points(const MergedCloud& cloud) {
  if (cloud.unmerged_offsets.empty()) return get_merged_points(cloud);
  const Cloud& unmerged = cloud.unmerged;
  return {unmerged.points, unmerged.normals, unmerged.reflectance, cloud.unmerged_offsets};
}

bool all_coordinates_are_integers(std::span<const Point> points);

enum class FileOrder { kDiscard, kKeep };

// An upper bound in bytes on the additional memory that FileOrder::kKeep takes.
constexpr std::uint64_t estimate_file_order_bytes(std::uint64_t points) {
  return points * (sizeof(Point) + sizeof(Normal) + sizeof(float) + 2 * sizeof(std::uint32_t));
}

// Points at one position become one, with their rounded mean colour, their mean reflectance
// (rounded down if it is an integer type), and the normal of the first in the file.
MergedCloud merge_duplicates(Cloud cloud, const Workers& workers,
                             FileOrder file_order = FileOrder::kDiscard);

// The input of merge_duplicates, which must have been called with FileOrder::kKeep.
Cloud restore_file_order(MergedCloud cloud);

// The merged points with each mean colour rounded down, as MPEG's tools do. Empty if the cloud has
// no duplicates, in which case `cloud.points` applies.
LargeArray<Point> copy_with_floored_colours(const MergedCloud& cloud);

}  // namespace pcqa
