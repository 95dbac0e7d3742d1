#include "core/search/neighbours.h"

#include "core/search/backend.h"
#include "core/search/kd_tree/traversal.h"

namespace pcqa {

void count_scanned_leaf(const SearchRequest& request, std::size_t& leaf_count) {
  if (++leaf_count % kLeavesPerCancellationCheck == 0 && request.workers != nullptr) {
    request.workers->check_cancelled();
  }
}

void copy_ranked_points(std::span<const Point> cloud, std::span<const std::uint32_t> ranks,
                        const SearchRequest& request, LargeArray<Point>& points) {
  points.clear();                           // Growing then copies nothing.
  points.resize(ranks.size() + kMaxLanes);  // Vector loads may read past the last point.
  Point* next = points.data();
#pragma GCC unroll 4
  for (const std::uint32_t rank : ranks) *next++ = cloud[rank];
  if (request.convert_colours != nullptr) request.convert_colours({points.data(), ranks.size()});
}

PerQuerySearch::PerQuerySearch(std::span<const Point> cloud, const SearchRequest& request)
    : cloud_(cloud), request_(request) {}

Neighbours PerQuerySearch::find(const QueryGroup& group) {
  return make_neighbours(group, [&](std::size_t lane) { return find_nearest(group.points[lane]); });
}

Neighbours PerQuerySearch::make_neighbours(
    const QueryGroup& group,
    const std::function<std::span<const NeighbourKey>(std::size_t)>& get_keys) {
  const std::size_t lanes = get_lane_count();
  ranks_.clear();
  for (std::size_t lane = 0; lane < group.ranks.size(); ++lane) {
    for (const NeighbourKey key : get_keys(lane)) ranks_.push_back(get_rank(key));
  }
  copy_ranked_points(cloud_, ranks_, request_, points_);

  offsets_.resize(request_.k * lanes);
  for (std::size_t j = 0; j < request_.k; ++j) {
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      const std::size_t query = std::min(lane, group.ranks.size() - 1);
      offsets_[j * lanes + lane] = (query * request_.k + j) * sizeof(Point);
    }
  }
  return {points_.data(), ranks_.data(), offsets_.data(), lanes, ranks_.size(), true};
}

}  // namespace pcqa
