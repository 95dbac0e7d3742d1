#include "core/search/neighbour_cache.h"

#include <algorithm>
#include <utility>

#include "core/search/knn/simd_search.h"

namespace pcqa {
namespace {

static_assert(std::max(kMaxCandidates, kMaxNeighbours* kMaxLanes) <= 1 << 16);

std::size_t count_groups(const Tree& tree, const Node& root, std::size_t lanes) {
  std::size_t count = 0;
  tree.for_each_subtree(root, kLeafPoints,
                        [&](const Node& leaf) { count += (leaf.size() + lanes - 1) / lanes; });
  return count;
}

// Word i holds the indices i and `word_count` + i, so that both loops vectorise without shuffles.
void pack_offsets(const std::uint32_t* __restrict offsets, std::size_t word_count,
                  std::uint32_t* __restrict words) {
  constexpr std::uint32_t kPointBytes = sizeof(Point);
  for (std::size_t i = 0; i < word_count; ++i) {
    words[i] = offsets[i] / kPointBytes | offsets[word_count + i] / kPointBytes << 16;
  }
}

void unpack_offsets(const std::uint32_t* __restrict words, std::size_t word_count,
                    std::uint32_t* __restrict low, std::uint32_t* __restrict high) {
  constexpr std::uint32_t kPointBytes = sizeof(Point);
  for (std::size_t i = 0; i < word_count; ++i) {
    low[i] = (words[i] & 0xFFFF) * kPointBytes;
    high[i] = (words[i] >> 16) * kPointBytes;
  }
}

}  // namespace

NeighbourCache::NeighbourCache(const CloudIndex& queries, std::size_t k, std::uint64_t budget_bytes)
    : queries_(&queries),
      lanes_(get_lane_count()),
      capacity_bytes_(std::min(budget_bytes, estimate_max_bytes(queries.points().size(), k))),
      tiles_(queries.tile_count()) {
  // An entry is small next to its indices, so a fixed fraction of the budget covers the entries.
  const std::uint64_t index_bytes = k * lanes_ * sizeof(std::uint16_t);
  const std::uint64_t tile_bytes = tiles_.size() * sizeof(std::vector<Entry>);
  const std::uint64_t group_count =
      (capacity_bytes_ - std::min(capacity_bytes_, tile_bytes)) / (index_bytes + sizeof(Entry));
  arena_.resize(group_count * index_bytes / sizeof(std::uint32_t));
}

std::uint64_t NeighbourCache::estimate_max_bytes(std::uint64_t query_count, std::size_t k) {
  // The tables of a surface hold 2 to 5 ranks per query, and a few groups have unused lanes.
  constexpr std::uint64_t kTableBytesPerQuery = 48;
  return (query_count + 256) * (k * sizeof(std::uint16_t) * 17 / 16 + kTableBytesPerQuery);
}

std::size_t NeighbourCache::count_cached_queries() const {
  std::size_t count = 0;
  for (const auto& entries : tiles_) {
    for (const Entry& entry : entries) count += entry.query_count;
  }
  return count;
}

bool NeighbourCache::is_valid_for(const CloudIndex& queries) const {
  return &queries == queries_ && lanes_ == get_lane_count();
}

std::uint32_t* NeighbourCache::allocate_words(std::size_t count) {
  const std::size_t start = used_words_.fetch_add(count, std::memory_order_relaxed);
  return start + count <= arena_.size() ? arena_.data() + start : nullptr;
}

CachedSearch::CachedSearch(const CloudIndex& cloud, const CloudIndex& queries,
                           const SearchRequest& request, NeighbourCache* cache)
    : cloud_(cloud), queries_(queries), request_(request), cache_(cache) {}

void CachedSearch::start_tile(std::size_t tile) {
  if (cache_ == nullptr) return;
  entries_ = &cache_->tiles_[tile];
  group_index_ = 0;
  free_words_ = {};
  const std::size_t group_count =
      count_groups(queries_.tree(), queries_.get_tile_root(tile), cache_->lanes_);
  const std::size_t word_count = (group_count - entries_->size()) * get_words_per_group();
  if (word_count == 0) return;
  if (std::uint32_t* words = cache_->allocate_words(word_count)) {
    free_words_ = {words, word_count};
    entries_->reserve(group_count);
  }
}

Neighbours CachedSearch::find(const QueryGroup& group) {
  if (entries_ != nullptr && group_index_ < entries_->size()) {
    return replay_entry((*entries_)[group_index_++]);
  }
  if (!search_) search_ = cloud_.create_search(queries_, request_);
  Neighbours found = search_->find(group);
  ++group_index_;
  if (found.has_new_points) recorded_ranks_ = {};
  if (!free_words_.empty()) record_entry(found, group.ranks.size());
  if (std::exchange(replayed_ranks_, nullptr) != nullptr) found.has_new_points = true;
  return found;
}

Neighbours CachedSearch::replay_entry(const NeighbourCache::Entry& entry) {
  const bool has_new_points =
      std::exchange(replayed_ranks_, entry.ranks.data()) != entry.ranks.data();
  if (has_new_points) copy_ranked_points(cloud_.points(), entry.ranks, request_, points_);
  const std::size_t word_count = get_words_per_group();
  offsets_.resize(2 * word_count);
  unpack_offsets(entry.indices, word_count, offsets_.data(), &offsets_[word_count]);
  if (group_index_ < entries_->size()) {
    constexpr std::size_t kWordsPerCacheLine = 16;
    const std::uint32_t* next = (*entries_)[group_index_].indices;
    for (std::size_t i = 0; i < word_count; i += kWordsPerCacheLine) __builtin_prefetch(next + i);
  }
  return {points_.data(), entry.ranks.data(), offsets_.data(),
          cache_->lanes_, entry.ranks.size(), has_new_points};
}

void CachedSearch::record_entry(const Neighbours& found, std::size_t query_count) {
  if (recorded_ranks_.empty()) {
    std::uint32_t* ranks = cache_->allocate_words(found.point_count);
    if (ranks == nullptr) {
      free_words_ = {};  // Entries have no gaps, so the rest of the tile is not recorded.
      return;
    }
    std::copy_n(found.ranks, found.point_count, ranks);
    recorded_ranks_ = {ranks, found.point_count};
  }
  pack_offsets(found.offsets, get_words_per_group(), free_words_.data());
  entries_->push_back({recorded_ranks_, free_words_.data(), query_count});
  free_words_ = free_words_.subspan(get_words_per_group());
}

}  // namespace pcqa
