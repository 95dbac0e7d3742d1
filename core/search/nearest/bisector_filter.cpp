#include "core/search/nearest/bisector_filter.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/search/kd_tree/traversal.h"
#include "core/search/knn/simd_search.h"

namespace pcqa {
namespace {

using Candidate = BisectorFilter::Candidate;
using Candidates = BisectorFilter::Candidates;

// The test for one box of queries, with centre c and half extents h, against a seed point s.
// Expanding |p - q|^2 <= |s - q|^2 + tolerance around c, for the most favourable q, gives
//
//   |p - c|^2 - 2 h . abs(p - s)  <=  |s - c|^2 + tolerance
//
// Any point of the cloud is a valid seed, and the nearest to c excludes the most.
class BisectorTest {
 public:
  BisectorTest(const Aabbf& box, double tolerance)
      : centre_{box.get_centre(0), box.get_centre(1), box.get_centre(2), {}},
        tolerance_(tolerance) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      weights_[axis] = 2 * get_max_offset(box, get_position(centre_)[axis], axis);
    }
  }

  const Point& centre() const { return centre_; }

  double compute_centre_distance(const Vec3f& position) const {
    return precise_squared_distance({position.x, position.y, position.z, {}}, centre_);
  }

  // Makes `position` the seed if it is nearer to the centre than the current one.
  void update_seed(const Vec3f& position, double centre_distance) {
    if (centre_distance >= seed_distance_) return;
    seed_ = vec3_cast<double>(position);
    seed_distance_ = centre_distance;
    // Covers the rounding both here and in the distances that define the ties.
    const double max_distance =
        std::sqrt(centre_distance + tolerance_) + std::sqrt(squared_length(weights_));
    limit_ = centre_distance + tolerance_ + 1e-14 * max_distance * max_distance;
  }

  bool could_tie(const Vec3f& position, double centre_distance) const {
    const Vec3d offset = vec3_cast<double>(position) - seed_;
    return centre_distance <=
           limit_ + dot(weights_, {std::abs(offset.x), std::abs(offset.y), std::abs(offset.z)});
  }

  // The largest distance from the centre at which a point in `box` could tie.
  double compute_max_centre_distance(const Aabbf& box) const {
    return limit_ + dot(weights_, {get_max_offset(box, seed_.x, 0), get_max_offset(box, seed_.y, 1),
                                   get_max_offset(box, seed_.z, 2)});
  }

  // `output` may be `input`.
  void filter_candidates(const Candidates& input, Candidates& output) {
    for (const Candidate& candidate : input) {
      update_seed(candidate.position, compute_centre_distance(candidate.position));
    }
    output.resize(input.size());
    std::size_t count = 0;
    for (const Candidate candidate : input) {
      output[count] = candidate;
      count += could_tie(candidate.position, compute_centre_distance(candidate.position)) ? 1 : 0;
    }
    output.resize(count);
  }

 private:
  static double get_max_offset(const Aabbf& box, double from, std::size_t axis) {
    return std::max(from - box.min[axis], box.max[axis] - from);
  }

  const Point centre_;
  const double tolerance_;
  Vec3d weights_{};
  Vec3d seed_{};
  double seed_distance_ = std::numeric_limits<double>::infinity();
  double limit_ = std::numeric_limits<double>::infinity();
};

// Collects the candidates for a box from the tree, and improves the seed as it goes. A
// TraversalPolicy.
class CandidateCollector {
 public:
  CandidateCollector(const CloudIndex& cloud, const BisectorTest& test, Candidates& candidates,
                     const Workers& workers)
      : cloud_(cloud), test_(test), candidates_(candidates), workers_(workers) {}

  // Leaves the list empty if there are too many.
  void collect_candidates() {
    candidates_.clear();
    traverse_nearest_first(cloud_.tree(), cloud_.tree().root(), *this);
    if (has_overflowed_) return candidates_.clear();
    test_.filter_candidates(candidates_, candidates_);
  }

  // Infinite for a node without candidates.
  double compute_lower_bound(const Node& node) const {
    const double max_distance = test_.compute_max_centre_distance(node.box);
    double distance = precise_squared_distance(test_.centre(), node.box);
    if (distance <= max_distance)
      distance = cloud_.refine_lower_bound(distance, node, test_.centre());
    return distance <= max_distance ? distance : std::numeric_limits<double>::infinity();
  }

  bool should_visit(double lower_bound) const {
    return std::isfinite(lower_bound) && !has_overflowed_;
  }

  void visit_leaf(const Node& leaf) {
    if (++leaf_count_ % kLeavesPerCancellationCheck == 0) workers_.check_cancelled();
    for (const std::uint32_t rank : cloud_.tree().get_ranks(leaf)) {
      const Vec3f position = get_position(cloud_.points()[rank]);
      const double distance = test_.compute_centre_distance(position);
      test_.update_seed(position, distance);
      if (test_.could_tie(position, distance)) candidates_.push_back({position, rank});
    }
    if (candidates_.size() + kLeafPoints <= 2 * kMaxCandidates) return;
    // Earlier candidates were tested against a worse seed.
    test_.filter_candidates(candidates_, candidates_);
    has_overflowed_ = candidates_.size() > kMaxCandidates;
  }

 private:
  const CloudIndex& cloud_;
  BisectorTest test_;
  Candidates& candidates_;
  const Workers& workers_;
  std::size_t leaf_count_ = 0;
  bool has_overflowed_ = false;
};

}  // namespace

const Candidates* BisectorFilter::find_candidates(const QueryGroup& group) {
  const Candidates* outer = nullptr;
  for (std::size_t depth = 0; depth < levels_.size(); ++depth) {
    FilterLevel& level = levels_[depth];
    if (level.region != group.regions[depth]) {
      level.region = group.regions[depth];
      BisectorTest test(level.region->box, tolerance_);
      if (outer != nullptr) {
        test.filter_candidates(*outer, level.candidates);
      } else {
        CandidateCollector(cloud_, test, level.candidates, workers_).collect_candidates();
      }
    }
    outer = level.candidates.empty() ? nullptr : &level.candidates;
  }
  if (outer == nullptr) return nullptr;
  BisectorTest(group.box, tolerance_).filter_candidates(*outer, group_candidates_);
  return &group_candidates_;
}

}  // namespace pcqa
