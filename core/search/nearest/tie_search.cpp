#include "core/search/nearest/tie_search.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "core/search/kd_tree/traversal.h"

namespace pcqa {
namespace {

// Keeps the first kMaxTies, by distance and then by rank, of the candidates within the tolerance of
// the minimum distance. A TraversalPolicy.
class TieCollector {
 public:
  // A squared distance and a rank.
  using Key = std::pair<double, std::uint32_t>;

  TieCollector(const CloudIndex& cloud, const Point& query, double tolerance,
               const Workers& workers)
      : cloud_(cloud), workers_(workers), query_(query), tolerance_(tolerance) {}

  std::size_t visited_leaf_count() const { return visited_leaf_count_; }

  void add_candidate(std::uint32_t rank) {
    const double distance = precise_squared_distance(cloud_.points()[rank], query_);
    if (!should_visit({distance, rank})) return;
    // Insertion sort, since there are seldom more than two ties.
    std::size_t index = count_++;
    for (; index > 0 && Key{distance, rank} < get_key(index - 1); --index) {
      distances_[index] = distances_[index - 1];
      ranks_[index] = ranks_[index - 1];
    }
    distances_[index] = distance;
    ranks_[index] = rank;
    const double max_distance = distances_[0] + tolerance_;
    while (count_ > kMaxTies || distances_[count_ - 1] > max_distance) --count_;
    limit_ = count_ == kMaxTies ? get_key(count_ - 1) : Key{max_distance, UINT32_MAX};
  }

  void write_list(TieLists& lists, std::size_t lane) const {
    lists.counts[lane] = count_;
    for (std::size_t i = 0; i < count_; ++i) lists.ranks[lane][i] = ranks_[i];
  }

  void search_tree() { traverse_nearest_first(cloud_.tree(), cloud_.tree().root(), *this); }

  // The rank prunes the tree where rounding makes all distances equal, as for a very distant query.
  bool should_visit(const Key& lower_bound) const {
    return lower_bound.first < limit_.first ||
           (lower_bound.first == limit_.first && lower_bound.second < limit_.second);
  }

  void visit_leaf(const Node& leaf) {
    if (++visited_leaf_count_ % kLeavesPerCancellationCheck == 0) workers_.check_cancelled();
    for (const std::uint32_t rank : cloud_.tree().get_ranks(leaf)) add_candidate(rank);
  }

  Key compute_lower_bound(const Node& node) const {
    Key bound{precise_squared_distance(query_, node.box), node.min_rank};
    if (should_visit(bound)) bound.first = cloud_.refine_lower_bound(bound.first, node, query_);
    return bound;
  }

 private:
  Key get_key(std::size_t index) const { return {distances_[index], ranks_[index]}; }

  const CloudIndex& cloud_;
  const Workers& workers_;
  const Point query_;
  const double tolerance_;
  Key limit_{std::numeric_limits<double>::infinity(), UINT32_MAX};  // Exclusive.
  std::size_t visited_leaf_count_ = 0;
  std::uint32_t count_ = 0;
  std::array<double, kMaxTies + 1> distances_;
  std::array<std::uint32_t, kMaxTies + 1> ranks_;
};

constexpr std::uint32_t kMaxRankSortedTies = 8;

// A rank sort of distinct values. The fixed length of its inner loop lets it be vectorised.
void sort_few_ranks(std::uint32_t* ranks, std::uint32_t count) {
  std::array<std::uint32_t, kMaxRankSortedTies> values, positions{};
  std::copy_n(ranks, values.size(), values.begin());
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t j = 0; j < values.size(); ++j) positions[j] += values[i] < values[j] ? 1 : 0;
  }
  for (std::size_t i = 0; i < count; ++i) ranks[positions[i]] = values[i];
}

}  // namespace

TieSearch::TieSearch(const CloudIndex& cloud, const CloudIndex& queries, double tolerance,
                     const Workers& workers)
    : cloud_(cloud),
      queries_(queries),
      tolerance_(tolerance),
      has_integer_distances_(cloud.cloud().has_integer_coordinates &&
                             queries.cloud().has_integer_coordinates && tolerance < 0.5),
      workers_(workers),
      bisector_filter_(cloud, tolerance, workers),
      strategy_(cloud.pcl_tree() == nullptr ? Strategy::kPacketTraversal : Strategy::kKnnSearch),
      candidate_search_(make_tie_candidate_search(cloud, get_float_tolerance(), workers)) {}

const TieLists& TieSearch::find(const QueryGroup& group) {
  if (strategy_ == Strategy::kPacketTraversal && !try_packet_traversal(group))
    strategy_ = Strategy::kScalarTraversal;
  if (strategy_ == Strategy::kScalarTraversal && !try_scalar_traversal(group))
    strategy_ = Strategy::kBisectorFilter;
  if (strategy_ == Strategy::kBisectorFilter && !try_bisector_filter(group)) {
    strategy_ = Strategy::kScalarTraversal;
    max_traversal_leaves_ = SIZE_MAX;
    try_scalar_traversal(group);
  }
  if (strategy_ == Strategy::kKnnSearch) run_knn_search(group);
  return lists_;
}

float TieSearch::get_float_tolerance() const {
  // The second term covers squares that underflow.
  return static_cast<float>(tolerance_ * kFloatTieRatio) + std::numeric_limits<float>::min();
}

bool TieSearch::try_packet_traversal(const QueryGroup& group) {
  if (!candidate_search_->find_candidates(group, lists_)) return false;
  for (std::size_t lane = 0; lane < group.ranks.size(); ++lane) {
    if (lists_.counts[lane] == 1) continue;
    if (has_integer_distances_ && lists_.counts[lane] <= kMaxRankSortedTies &&
        squared_distance(cloud_.points()[lists_.ranks[lane].front()], group.points[lane]) <
            kMinInexactIntegerTie) {
      sort_few_ranks(lists_.ranks[lane].data(), lists_.counts[lane]);
      continue;
    }
    TieCollector ties(cloud_, group.points[lane], tolerance_, workers_);
    for (const std::uint32_t rank : lists_.get_ranks(lane)) ties.add_candidate(rank);
    ties.write_list(lists_, lane);
  }
  return true;
}

bool TieSearch::try_scalar_traversal(const QueryGroup& group) {
  for (std::size_t lane = 0; lane < group.ranks.size(); ++lane) {
    TieCollector ties(cloud_, group.points[lane], tolerance_, workers_);
    ties.search_tree();
    if (ties.visited_leaf_count() > max_traversal_leaves_) return false;
    ties.write_list(lists_, lane);
  }
  return true;
}

bool TieSearch::try_bisector_filter(const QueryGroup& group) {
  const BisectorFilter::Candidates* candidates = bisector_filter_.find_candidates(group);
  if (candidates == nullptr) return false;
  for (std::size_t lane = 0; lane < group.ranks.size(); ++lane) {
    TieCollector ties(cloud_, group.points[lane], tolerance_, workers_);
    for (const auto& candidate : *candidates) ties.add_candidate(candidate.rank);
    ties.write_list(lists_, lane);
  }
  return true;
}

void TieSearch::run_knn_search(const QueryGroup& group) {
  const std::size_t k = std::min(kMaxTies, cloud_.points().size());
  if (!knn_search_) knn_search_ = cloud_.create_search(queries_, {.k = k, .workers = &workers_});
  const Neighbours found = knn_search_->find(group);
  std::size_t unresolved_count = 0;
  for (std::size_t lane = 0; lane < group.ranks.size(); ++lane) {
    const Point& query = group.points[lane];
    const float limit =
        squared_distance(found.get_point(0, lane), query) * kFloatTieRatio + get_float_tolerance();
    const auto may_tie = [&](std::size_t j) {
      return squared_distance(found.get_point(j, lane), query) <= limit;
    };
    TieCollector ties(cloud_, query, tolerance_, workers_);
    // Far from the cloud, float cannot tell many points apart.
    if (may_tie(k - 1)) {
      ++unresolved_count;
      ties.search_tree();
    } else {
      for (std::size_t j = 0; may_tie(j); ++j) ties.add_candidate(found.get_rank(j, lane));
    }
    ties.write_list(lists_, lane);
  }
  // If most queries needed a traversal anyway, the k-nearest search only adds cost.
  if (2 * unresolved_count > group.ranks.size()) {
    strategy_ = Strategy::kBisectorFilter;
  }
}

}  // namespace pcqa
