#pragma once

#include <array>
#include <cstddef>

#include "core/search/kd_tree/tree.h"

namespace pcqa {

// A long traversal calls Workers::check_cancelled() at this interval: well under a millisecond.
inline constexpr std::size_t kLeavesPerCancellationCheck = 128;

// The query and the result set of a nearest-first traversal.
//
//   compute_lower_bound(node)  A lower bound on the distance from the query to the node's points,
//                              of any type that has operator<.
//   should_visit(bound)        Whether a node with that bound can still change the result. A policy
//                              ends the traversal early by returning false from then on.
//   visit_leaf(node)           Adds the points of a leaf to the result.
template <typename Policy>
concept TraversalPolicy = requires(Policy& policy, const Node& node) {
  static_cast<bool>(policy.should_visit(policy.compute_lower_bound(node)));
  policy.visit_leaf(node);
};

// Visits the leaves at or below `node` depth first, with the nearer child first. `node` itself is
// not tested.
template <TraversalPolicy Policy>
void traverse_nearest_first(const Tree& tree, const Node& node, Policy& policy) {
  if (node.is_leaf()) return policy.visit_leaf(node);
  const auto children = tree.children(node);
  const std::array bounds{policy.compute_lower_bound(children[0]),
                          policy.compute_lower_bound(children[1])};
  const std::size_t nearer = bounds[1] < bounds[0] ? 1 : 0;
  if (policy.should_visit(bounds[nearer])) traverse_nearest_first(tree, children[nearer], policy);
  if (policy.should_visit(bounds[1 - nearer])) {
    traverse_nearest_first(tree, children[1 - nearer], policy);
  }
}

}  // namespace pcqa
