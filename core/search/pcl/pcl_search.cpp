#include "core/search/pcl/pcl_search.h"

#include <pcl/kdtree/kdtree_flann.h>
#include <pcl/point_types.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>
#include <numeric>
#include <vector>

namespace pcqa {

class PclTree : public pcl::KdTreeFLANN<pcl::PointXYZ> {};

namespace {

// FLANN rounds its bounds in its own way, so distances this close count as possible ties.
constexpr float kFlannTolerance = 1.0001F;

class PclSearch final : public PerQuerySearch {
 public:
  PclSearch(const PclTree& tree, std::span<const Point> points, const SearchRequest& request)
      : PerQuerySearch(points, request), tree_(tree) {}

  std::span<const NeighbourKey> find_nearest(const Point& query) override {
    find_tie_candidates(query);
    keys_.clear();
    for (const auto rank : found_) {
      keys_.push_back(make_neighbour_key(squared_distance(cloud_[rank], query), rank));
    }
    std::ranges::sort(keys_);
    return std::span(keys_).first(request_.k);
  }

 private:
  // PCL has a different tie rule, so this doubles the count until the last result is clearly
  // farther than the k-th.
  void find_tie_candidates(const Point& query) {
    for (std::size_t count = request_.k * 5 / 4 + 4; count < cloud_.size(); count *= 2) {
      // FLANN does not return points whose distance overflows.
      distances_.assign(count, Aabbf::kInfinity);
      tree_.nearestKSearch({query.x, query.y, query.z}, count, found_, distances_);
      if (distances_.back() == Aabbf::kInfinity) break;
      if (distances_.back() > kFlannTolerance * distances_[request_.k - 1]) return;
    }
    found_.resize(cloud_.size());
    std::ranges::iota(found_, 0);
  }

  const PclTree& tree_;
  pcl::Indices found_;
  std::vector<float> distances_;
  std::vector<NeighbourKey> keys_;
};

}  // namespace

std::shared_ptr<const PclTree> make_pcl_tree(std::span<const Point> points) {
  const auto cloud = std::make_shared<pcl::PointCloud<pcl::PointXYZ>>();
  cloud->reserve(points.size());
  for (const Point& point : points) cloud->emplace_back(point.x, point.y, point.z);
  auto tree = std::make_shared<PclTree>();
  tree->setInputCloud(cloud);
  return tree;
}

std::unique_ptr<NeighbourSearch> make_pcl_search(const PclTree& tree, std::span<const Point> points,
                                                 const SearchRequest& request) {
  return std::make_unique<PclSearch>(tree, points, request);
}

bool merge_pcl_radius_search(const PclTree& tree, const Point& centre, float squared_radius,
                             std::size_t limit, std::vector<std::uint32_t>& ranks) {
  // FLANN leaves out points at exactly the radius.
  const double radius =
      std::sqrt(double{squared_radius} * kFlannTolerance + std::numeric_limits<float>::min());
  pcl::Indices found;
  std::vector<float> distances;
  tree.radiusSearch({centre.x, centre.y, centre.z}, radius, found, distances, limit);
  if (found.size() >= limit) return false;

  std::ranges::sort(found);
  std::vector<std::uint32_t> merged;
  std::ranges::set_union(ranks, found, std::back_inserter(merged));
  ranks = std::move(merged);
  return true;
}

}  // namespace pcqa
