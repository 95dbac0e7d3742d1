#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>

#include "core/search/cloud_index.h"

namespace pcqa {

// Two squared distances in float within this ratio may be equal, or in the other order, in double.
inline constexpr float kFloatTieRatio = 1.000001F;
// Below this, two integers within that ratio are equal.
inline constexpr float kMinInexactIntegerTie = 1e5;

// Ranks of points, for each lane's query.
struct TieLists {
  static constexpr std::size_t kCapacity = 48;

  std::array<std::uint32_t, kMaxLanes> counts;
  std::array<std::array<std::uint32_t, kCapacity>, kMaxLanes> ranks;

  std::span<const std::uint32_t> get_ranks(std::size_t lane) const {
    return {ranks[lane].data(), counts[lane]};
  }
};

// A nearest-point search in float, with a query in each lane. For one thread. It is fastest for
// groups in the order of for_each_group.
class TieCandidateSearch {
 public:
  virtual ~TieCandidateSearch() = default;

  // Lists, unordered, the points within kFloatTieRatio and the tolerance of each query's nearest
  // squared distance. Returns false if too many points are about equally near.
  virtual bool find_candidates(const QueryGroup& group, TieLists& lists) = 0;
};

std::unique_ptr<TieCandidateSearch> make_tie_candidate_search(const CloudIndex& cloud,
                                                              float tolerance,
                                                              const Workers& workers);

}  // namespace pcqa
