#include "core/search/nearest/correspondences.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/search/nearest/cancellation.h"

namespace pcqa {

Correspondences::Correspondences(const CloudIndex& from, std::size_t tile, const CloudIndex& to,
                                 const Workers& workers, double tie_tolerance) {
  // With equal geometry each point is its own only tie, unless another can be within the tolerance.
  if (from.shares_tree_with(to) &&
      (tie_tolerance == 0 || (tie_tolerance < 1 && from.cloud().has_integer_coordinates))) {
    ranks_ = from.tree().get_ranks(from.get_tile_root(tile));
    ties_.assign_range(ranks_);
    starts_.resize(ranks_.size() + 1);
    std::ranges::iota(starts_, 0);
    return;
  }

  std::array<std::uint16_t, kMaxTilePoints + 1> starts;
  LargeArray<std::uint32_t> ties(kMaxTilePoints * kMaxTies);
  std::size_t points = 0;
  starts[0] = 0;
  TieSearch search(to, from, tie_tolerance, workers);
  from.for_each_group(tile, [&](const QueryGroup& group) {
    check_cancelled_per_leaf(from, group,
                             workers);  // A tile can take too long on degenerate geometry.
    const TieLists& found = search.find(group);
    std::size_t end = starts[points];
    for (std::size_t lane = 0; lane < group.ranks.size(); ++lane) {
      // A fixed-size copy avoids a branch on the tie count.
      constexpr std::size_t kTypicalTieCount = 8;
      std::copy_n(found.ranks[lane].data(), kTypicalTieCount, &ties[end]);
      for (std::size_t j = kTypicalTieCount; j < found.counts[lane]; ++j)
        ties[end + j] = found.ranks[lane][j];
      end += found.counts[lane];
      starts[++points] = end;
    }
    ranks_ = {ranks_.empty() ? group.ranks.data() : ranks_.data(), points};
  });
  starts_.assign(starts.data(), starts.data() + points + 1);
  ties_.assign(ties.data(), ties.data() + starts[points]);
}

}  // namespace pcqa
