// Candidates for queries near the cloud: all points within an estimated radius of the queries.
#if defined(PCQA_SEARCH_KNN_DILATED_BOX_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_SEARCH_KNN_DILATED_BOX_INL_H
#undef PCQA_SEARCH_KNN_DILATED_BOX_INL_H
#else
#define PCQA_SEARCH_KNN_DILATED_BOX_INL_H
#endif

#include <array>
#include <optional>

#include "core/search/knn/candidate_buffer-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// Caches the blocks of candidates in the dilated box of each region around a group, and filters
// each list from the next larger one. Only the largest list that fits is collected from the tree.
// Blocks are spatially compact, so testing their boxes excludes most of what testing each point
// would.
//
// Results are valid until the next call, and absent where there would be more than kMaxCandidates.
class DilatedBoxCache {
 public:
  // The radius varies less among the points of a voxel grid, which allows a narrower margin.
  DilatedBoxCache(CandidateBuffer& buffer, bool has_voxel_queries)
      : buffer_(buffer), margins_{has_voxel_queries ? 1.9F : 3.2F, 2.0F, 1.25F} {}

  // Includes every point within `region`, whose radius is finite and whose box is inside the
  // group's.
  std::optional<CandidateBlocks> find_candidates(const QueryGroup& group,
                                                 const DilatedBox& region) {
    const DilationLevel* leaf = update_level(group, levels_.size() - 1, region.squared_radius);
    if (leaf == nullptr) return std::nullopt;
    return CandidateBlocks{buffer_.block_columns(),
                           leaf->boxes.select_blocks(region, block_starts_)};
  }

 private:
  struct DilationLevel {
    const Node* region = nullptr;
    float squared_radius = -1;  // Negative while there are no candidates.
    float oversized_squared_radius =
        Aabbf::kInfinity;  // A squared radius that is not worth collecting.
    std::size_t buffer_version = 0;
    BoxList boxes;
  };

  const DilationLevel* update_level(const QueryGroup& group, std::size_t depth,
                                    float squared_radius) {
    DilationLevel& level = levels_[depth];
    if (level.region != group.regions[depth]) {
      level.region = group.regions[depth];
      level.squared_radius = -1;
      level.oversized_squared_radius = Aabbf::kInfinity;
    } else if (level.squared_radius >= 0 && level.buffer_version != buffer_.version()) {
      // A region whose buffer was replaced once is likely to have it replaced again.
      level.squared_radius = -1;
      if (depth + 1 < levels_.size()) level.oversized_squared_radius = 0;
    }
    if (squared_radius <= level.squared_radius) return &level;

    DilatedBox dilated_box{level.region->box, squared_radius * margins_[depth]};
    if (const DilationLevel* outer =
            depth > 0 ? update_level(group, depth - 1, squared_radius) : nullptr) {
      dilated_box.squared_radius = std::min(dilated_box.squared_radius, outer->squared_radius);
      level.boxes.assign(outer->boxes, dilated_box);
    } else if (squared_radius >= level.oversized_squared_radius) {
      return nullptr;
    } else if (!buffer_.collect_blocks(dilated_box, level.boxes)) {
      level.oversized_squared_radius = squared_radius / 2;
      return nullptr;
    }
    level.squared_radius = dilated_box.squared_radius;
    level.buffer_version = buffer_.version();
    return &level;
  }

  CandidateBuffer& buffer_;
  // Larger regions get a wider margin, so that they seldom need collecting again.
  const std::array<float, 3> margins_;
  std::array<DilationLevel, 3> levels_;
  LargeArray<std::uint32_t> block_starts_;
};

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
