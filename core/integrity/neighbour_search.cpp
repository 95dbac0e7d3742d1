#include "core/integrity/neighbour_search.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/integrity/neighbour_search.cpp"
#include <hwy/foreach_target.h>

#include "core/simd/vec_f64-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// A nearest-first traversal with one query in each lane. Each lane visits the nodes in the order in
// which it would alone, so the choice among equidistant points does not depend on the other lanes.
template <std::size_t kCount>
class MaskedTraversal {
 public:
  static constexpr std::size_t kQueryCount = hn::MaxLanes(kF64HalfTag);

  // `queries` has 1 to kQueryCount elements.
  MaskedTraversal(const CloudIndex& cloud, std::span<const Point* const> queries)
      : points_(cloud.points().data()), tree_(cloud.tree()) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      std::array<double, kQueryCount> coordinates;
      for (std::size_t lane = 0; lane < kQueryCount; ++lane)
        coordinates[lane] = queries[std::min(lane, queries.size() - 1)]->*kAxes[axis];
      queries_[axis] = hn::LoadU(kF64HalfTag, coordinates.data());
    }
    for (std::size_t slot = 0; slot < kCount; ++slot) {
      distances_[slot] = splat(Aabbd::kInfinity);
      tree_indices_[slot] = splat(0);
    }
  }

  // `neighbours` has kCount elements for each query.
  void find_neighbours(std::span<integrity::Neighbour> neighbours) {
    visit_subtree(tree_.root(), hn::FirstN(kF64HalfTag, kQueryCount));
    for (std::size_t slot = 0; slot < kCount; ++slot) {
      std::array<double, kQueryCount> distances;
      std::array<double, kQueryCount> tree_indices;
      hn::StoreU(distances_[slot], kF64HalfTag, distances.data());
      hn::StoreU(tree_indices_[slot], kF64HalfTag, tree_indices.data());
      for (std::size_t lane = 0; lane < neighbours.size() / kCount; ++lane) {
        const std::uint32_t rank = tree_.ranks[static_cast<std::uint32_t>(tree_indices[lane])];
        neighbours[lane * kCount + slot] = {&points_[rank], distances[lane]};
      }
    }
  }

 private:
  using Vector = VecF64::Half;
  using Mask = hn::Mask<decltype(kF64HalfTag)>;

  struct WidePoint {
    using Values [[gnu::vector_size(4 * sizeof(double))]] = double;
    Values values;  // The fourth is ignored.
  };

  // A query near the surface visits about 25 nodes. One at the centre of a hollow shape would visit
  // all of them, and for it any of the almost equidistant points will do.
  static constexpr double kMaxVisitedNodes = 256;

  static HWY_INLINE Vector splat(double value) { return hn::Set(kF64HalfTag, value); }

  // The same sum, in the same order, as pcqa::squared_length.
  static HWY_INLINE Vector sum_squares(Vector x, Vector y, Vector z) {
    return x * x + y * y + z * z;
  }

  HWY_INLINE Vector compute_box_distances(const Aabbf& box) const {
    const auto compute_gap = [&](Vector query, float min, float max) HWY_ATTR {
      return query - hn::Min(hn::Max(query, splat(min)), splat(max));
    };
    return sum_squares(compute_gap(queries_[0], box.min.x, box.max.x),
                       compute_gap(queries_[1], box.min.y, box.max.y),
                       compute_gap(queries_[2], box.min.z, box.max.z));
  }

  void visit_subtree(const Node& node, Mask active) {
    if (node.is_leaf()) return scan_leaf(node, active);
    const Node* const children = &tree_.nodes[node.children];
    const Vector left = compute_box_distances(children[0].box);
    const Vector right = compute_box_distances(children[1].box);
    const Mask is_right_nearer = right < left;
    visit_if_near(children[0], left, hn::AndNot(is_right_nearer, active));
    visit_if_near(children[1], right, active);
    visit_if_near(children[0], left, hn::And(is_right_nearer, active));
  }

  HWY_INLINE void visit_if_near(const Node& node, Vector box_distances, Mask active) {
    active = hn::And(active, hn::And(box_distances < distances_.back(),
                                     visited_node_counts_ < splat(kMaxVisitedNodes)));
    if (hn::AllFalse(kF64HalfTag, active)) return;
    visited_node_counts_ = visited_node_counts_ + hn::IfThenElseZero(active, splat(1));
    visit_subtree(node, active);
  }

  HWY_NOINLINE void scan_leaf(const Node& leaf, Mask active) {
    // An inactive lane is infinitely far from every point.
    const Vector x = hn::IfThenElse(active, queries_[0], splat(Aabbd::kInfinity));
    const Vector y = queries_[1];
    const Vector z = queries_[2];
    std::array<Vector, kCount> distances = distances_;
    std::array<Vector, kCount> tree_indices = tree_indices_;
    // Converted in advance, since a broadcast from memory needs no arithmetic unit.
    std::array<WidePoint, kLeafPoints> points;
    const auto ranks = tree_.get_ranks(leaf);
    for (std::size_t i = 0; i < ranks.size(); ++i)
      points[i].values =
          __builtin_convertvector(to_point_vector(points_[ranks[i]]), typename WidePoint::Values);
    Vector tree_index = splat(leaf.begin);
    for (const auto& [point] : std::span(points).first(ranks.size())) {
      insert_candidate(sum_squares(x - splat(point[0]), y - splat(point[1]), z - splat(point[2])),
                       tree_index, distances, tree_indices);
      tree_index = tree_index + splat(1);
    }
    distances_ = distances;
    tree_indices_ = tree_indices;
  }

  // One step of a stable insertion sort in each lane.
  static HWY_INLINE void insert_candidate(Vector distance, Vector tree_index,
                                          std::array<Vector, kCount>& distances,
                                          std::array<Vector, kCount>& tree_indices) {
    Mask is_nearer = distance < distances.back();
    if (kCount > 1 && hn::AllFalse(kF64HalfTag, is_nearer)) return;
#pragma GCC unroll 8
    for (std::size_t slot = kCount - 1; slot > 0; --slot) {
      const Mask is_nearer_than_previous = distance < distances[slot - 1];
      tree_indices[slot] =
          hn::IfThenElse(is_nearer_than_previous, tree_indices[slot - 1],
                         hn::IfThenElse(is_nearer, tree_index, tree_indices[slot]));
      distances[slot] = hn::Min(distances[slot], hn::Max(distance, distances[slot - 1]));
      is_nearer = is_nearer_than_previous;
    }
    tree_indices[0] = hn::IfThenElse(is_nearer, tree_index, tree_indices[0]);
    distances[0] = hn::Min(distances[0], distance);
  }

  std::array<Vector, 3> queries_;
  std::array<Vector, kCount> distances_;  // Squared, in ascending order.
  std::array<Vector, kCount> tree_indices_;
  Vector visited_node_counts_ = splat(0);
  const Point* const points_;
  const Tree& tree_;
};

template <std::size_t kCount>
void run_masked_traversals(const CloudIndex& cloud, std::span<const Point* const> queries,
                           std::span<integrity::Neighbour> neighbours) {
  using Traversal = MaskedTraversal<kCount>;
  for (std::size_t begin = 0; begin < queries.size(); begin += Traversal::kQueryCount) {
    const std::size_t size = std::min(Traversal::kQueryCount, queries.size() - begin);
    Traversal(cloud, queries.subspan(begin, size))
        .find_neighbours(neighbours.subspan(begin * kCount, size * kCount));
  }
}

std::vector<integrity::Neighbour> search_neighbours(const CloudIndex& cloud,
                                                    std::span<const Point* const> queries,
                                                    std::size_t count) {
  std::vector<integrity::Neighbour> neighbours(queries.size() * count);
  if (count == 1) {
    run_masked_traversals<1>(cloud, queries, neighbours);
  } else {
    run_masked_traversals<integrity::kSurfacePointCount>(cloud, queries, neighbours);
  }
  return neighbours;
}

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pcqa {

HWY_EXPORT(search_neighbours);

std::vector<integrity::Neighbour> integrity::find_nearest_points(
    const CloudIndex& cloud, std::span<const Point* const> queries) {
  return HWY_DYNAMIC_DISPATCH(search_neighbours)(cloud, queries, 1);
}

std::vector<integrity::Neighbour> integrity::find_surface_points(
    const CloudIndex& cloud, std::span<const Point* const> queries) {
  return HWY_DYNAMIC_DISPATCH(search_neighbours)(cloud, queries, kSurfacePointCount);
}

std::vector<integrity::Neighbour> integrity::find_distorted_matches(
    const CloudIndex& reference, const CloudIndex& distorted,
    std::span<const Point* const> points) {
  if (reference.points().size() != distorted.points().size())
    return find_nearest_points(distorted, points);
  std::vector<Neighbour> matches;
  matches.reserve(points.size());
  for (const Point* point : points) {
    const Point& same_rank = distorted.points()[point - reference.points().data()];
    if (get_position(same_rank) != get_position(*point))
      return find_nearest_points(distorted, points);
    matches.push_back({&same_rank, 0});
  }
  return matches;
}

}  // namespace pcqa
#endif
