#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "core/base/workers.h"
#include "core/cloud/bounds.h"
#include "core/cloud/cloud.h"
#include "core/search/distance.h"

namespace pcqa {

struct Node;

// The lane count of the widest float vector.
inline constexpr std::size_t kMaxLanes = 16;

// Sums of this many squared 8-bit colours are still exact in float.
inline constexpr std::size_t kMaxNeighbours = 256;

// Spatially close query points, one per SIMD lane.
struct QueryGroup {
  std::span<const std::uint32_t> ranks;  // In the queries' own cloud. May be fewer than the lanes.
  std::array<Point, kMaxLanes> points;   // Unused lanes repeat the last query.
  Aabbf box;
  // Nodes of the queries' tree that hold the group, from its tile down to its leaf. Groups that
  // share a node share the work of finding the candidates near it.
  std::array<const Node*, 3> regions;
};

// The k nearest points to each query of a group, in neighbour order.
struct Neighbours {
  const Point* points;
  const std::uint32_t* ranks;    // The rank of each of `points`.
  const std::uint32_t* offsets;  // Byte offsets into `points`: k rows of `lanes`.
  std::size_t lanes;
  std::size_t point_count;  // The length of `points` and `ranks`.
  bool has_new_points;      // False if those two arrays are as in the search's previous result.

  const Point& get_point(std::size_t j, std::size_t lane) const {
    return *reinterpret_cast<const Point*>(reinterpret_cast<const char*>(points) +
                                           offsets[j * lanes + lane]);
  }
  std::uint32_t get_rank(std::size_t j, std::size_t lane) const {
    return ranks[offsets[j * lanes + lane] / sizeof(Point)];
  }
};

struct SearchRequest {
  std::size_t k;  // At most kMaxNeighbours, and at most the points of the cloud searched.
  // If set, it is applied to the search's copies of the points, once for many queries.
  void (*convert_colours)(std::span<Point>) = nullptr;
  // If set, a long search polls it for cancellation. One that has thrown cannot be used again.
  const Workers* workers = nullptr;
};

// Counts a leaf of a traversal, and polls for cancellation at intervals.
void count_scanned_leaf(const SearchRequest& request, std::size_t& leaf_count);

// Copies the points of `cloud` at `ranks` to `points`, and converts their colours as requested.
void copy_ranked_points(std::span<const Point> cloud, std::span<const std::uint32_t> ranks,
                        const SearchRequest& request, LargeArray<Point>& points);

// An exact search, for one thread. It is fastest for groups in the order of for_each_group.
class NeighbourSearch {
 public:
  virtual ~NeighbourSearch() = default;

  // The result is valid until the next call.
  virtual Neighbours find(const QueryGroup& group) = 0;

  // Gives, for each lane of the next group, the squared distance of its k-th neighbour in a cloud
  // of similar density. It affects the speed, and never the result.
  virtual void set_density_hints(std::span<const float> /*squared_distances*/) {}
};

// The base of searches that take their queries one at a time.
class PerQuerySearch : public NeighbourSearch {
 public:
  PerQuerySearch(std::span<const Point> cloud, const SearchRequest& request);

  Neighbours find(const QueryGroup& group) override;

  // Returns k sorted keys, which are valid until the next call.
  virtual std::span<const NeighbourKey> find_nearest(const Point& query) = 0;

 protected:
  // Builds the result for `group` from `get_keys(lane)`, which returns k sorted keys.
  Neighbours make_neighbours(
      const QueryGroup& group,
      const std::function<std::span<const NeighbourKey>(std::size_t)>& get_keys);

  const std::span<const Point> cloud_;
  const SearchRequest request_;

 private:
  LargeArray<Point> points_;
  std::vector<std::uint32_t> ranks_;
  std::vector<std::uint32_t> offsets_;
};

}  // namespace pcqa
