#pragma once

#include <algorithm>
#include <array>

#include "core/metrics/prepared_cloud.h"
#include "core/metrics/psnr/options.h"

namespace pcqa::psnr {

// One cloud's points and attributes under the `duplicates` option.
class CloudView {
 public:
  CloudView(const MergedCloud& cloud, const Options& options);
  CloudView(const CloudView&) = delete;

  const SortedPoints& points() const { return points_; }

  // The number of input points that the point at `index` represents.
  std::uint32_t get_weight(std::uint32_t index) const {
    return weights_.empty() ? 1 : weights_[index];
  }

 private:
  SortedPoints points_;
  LargeArray<Point> recoloured_points_;
  LargeArray<float> first_reflectance_;
  LargeArray<std::uint32_t> weights_;
};

// A source point's nearest points, as indices in the target's view. Each list is a prefix of
// `ties`.
struct Match {
  std::uint32_t source;
  Indices ties;        // For D2 and colour.
  Indices exact_ties;  // For transferring normals.
};

// Turns the correspondences from one cloud to another into matches under pc_error's options.
class Matcher {
 public:
  // The tolerance that the correspondences need for `uses_pc_error_ties`: nine gaps of 1e-8.
  static constexpr double kPcErrorTolerance = 9e-8;

  // `target_tree` orders the ties. It may be null if the order does not matter.
  Matcher(const CloudView& source, const CloudView& target, CorrespondenceCache& correspondences,
          std::shared_ptr<const TraversalTree> target_tree)
      : source_(source),
        target_(target),
        correspondences_(correspondences),
        target_tree_(std::move(target_tree)) {}

  const CloudView& source() const { return source_; }
  const CloudView& target() const { return target_; }
  CorrespondenceCache& correspondences() const { return correspondences_; }

  // Calls `visit(match)` for each point of a tile. `get_addresses(rank, first tie)` lists addresses
  // to prefetch, since the points of a tile are far apart in rank order.
  template <typename GetAddresses, typename Visit>
  [[gnu::always_inline]] void for_each_match(const Correspondences& tile,
                                             const GetAddresses& get_addresses,
                                             const Visit& visit) const {
    constexpr std::size_t kPrefetchDistance = 16;
    const bool is_refined = target_tree_ != nullptr || correspondences_.tie_tolerance() > 0;
    const bool has_duplicates = !target_.points().offsets.empty();
    TieBuffer buffer;
    for (std::size_t i = 0; i < tile.size(); ++i) {
      const std::size_t ahead = std::min(i + kPrefetchDistance, tile.size() - 1);
#pragma GCC unroll 4
      for (const void* address :
           get_addresses(tile.get_rank(ahead), tile.get_ties(ahead).front())) {
        __builtin_prefetch(address);
      }
      Match match{source_.points().get_begin(tile.get_rank(i)), tile.get_ties(i), tile.get_ties(i)};
      if (is_refined && (has_duplicates || match.ties.size() > 1)) refine_match(match, buffer);
      for (const auto end = source_.points().get_end(tile.get_rank(i)); match.source < end;
           ++match.source) {
        visit(match);
      }
    }
  }

 private:
  using TieBuffer = std::array<std::uint32_t, 4 * kMaxTies>;

  void refine_match(Match& match, TieBuffer& buffer) const;

  const CloudView& source_;
  const CloudView& target_;
  CorrespondenceCache& correspondences_;
  const std::shared_ptr<const TraversalTree> target_tree_;
};

// The colour among `ties`, which index `target`, that `source` is compared with.
Rgb select_colour(const Rgb& source, Indices ties, const CloudView& target, ColourMatch rule);

}  // namespace pcqa::psnr
