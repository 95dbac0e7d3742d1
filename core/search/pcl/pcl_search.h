#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/search/neighbours.h"

namespace pcqa {

// PCL's k-d tree: the second, independent search that the default one is tested against.
class PclTree;

std::shared_ptr<const PclTree> make_pcl_tree(std::span<const Point> points);

// `points` are those that the tree was made from.
std::unique_ptr<NeighbourSearch> make_pcl_search(const PclTree& tree, std::span<const Point> points,
                                                 const SearchRequest& request);

// Adds, to the sorted and distinct `ranks`, all points within the radius and perhaps a few just
// outside it. Returns false instead if there are `limit` or more.
bool merge_pcl_radius_search(const PclTree& tree, const Point& centre, float squared_radius,
                             std::size_t limit, std::vector<std::uint32_t>& ranks);

}  // namespace pcqa
