#pragma once

#include <cstdint>
#include <memory>

#include "core/search/cloud_index.h"
#include "core/search/nearest/bisector_filter.h"
#include "core/search/nearest/packet_traversal.h"

namespace pcqa {

// The limit of MPEG's pc_error.
inline constexpr std::size_t kMaxTies = 30;

// Finds the ties of each query: the points whose squared distance, in double, exceeds the minimum
// by at most `tolerance`. For one thread.
class TieSearch {
 public:
  TieSearch(const CloudIndex& cloud, const CloudIndex& queries, double tolerance,
            const Workers& workers);

  // For each query, the first kMaxTies by distance and then by rank. Valid until the next call.
  const TieLists& find(const QueryGroup& group);

 private:
  // Each of the first three is the fallback for the previous one. Where the third fails, rounding
  // makes thousands of distances equal, and the scalar traversal takes over without a leaf limit.
  enum class Strategy {
    kPacketTraversal,
    kScalarTraversal,  // In double, where float cannot tell many points apart.
    kBisectorFilter,   // Where bounding boxes prune little.
    kKnnSearch,        // With PCL's tree.
  };

  float get_float_tolerance() const;
  bool try_packet_traversal(const QueryGroup& group);
  bool try_scalar_traversal(const QueryGroup& group);
  bool try_bisector_filter(const QueryGroup& group);
  void run_knn_search(const QueryGroup& group);

  const CloudIndex& cloud_;
  const CloudIndex& queries_;
  const double tolerance_;
  const bool has_integer_distances_;  // And a tolerance that joins no two of them.
  const Workers& workers_;
  BisectorFilter bisector_filter_;
  Strategy strategy_;
  std::size_t max_traversal_leaves_ = 24;
  std::unique_ptr<NeighbourSearch> knn_search_;
  const std::unique_ptr<TieCandidateSearch> candidate_search_;
  TieLists lists_;
};

}  // namespace pcqa
