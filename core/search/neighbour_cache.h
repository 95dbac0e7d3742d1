#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/search/cloud_index.h"

namespace pcqa {

// Keeps the k-nearest lists of one pair of query cloud and searched cloud, up to a memory budget.
// A list takes 16 bits per neighbour: an index into a table of ranks that many groups share.
// Threads may use it concurrently, for different tiles.
class NeighbourCache {
 public:
  NeighbourCache(const CloudIndex& queries, std::size_t k, std::uint64_t budget_bytes);

  // The budget beyond which the cache does not grow. Ordinary clouds fit in it with a margin.
  static std::uint64_t estimate_max_bytes(std::uint64_t query_count, std::size_t k);

  // An upper bound on its memory use. It is within the budget unless nothing fits.
  std::uint64_t capacity_bytes() const { return capacity_bytes_; }
  std::size_t count_cached_queries() const;

  // False after a change of instruction set, which changes the groups.
  bool is_valid_for(const CloudIndex& queries) const;

 private:
  friend class CachedSearch;

  struct Entry {
    std::span<const std::uint32_t> ranks;  // The table that `indices` refers to.
    const std::uint32_t* indices;          // Two 16-bit indices per word.
    std::size_t query_count;
  };

  // Returns null if the budget is exhausted.
  std::uint32_t* allocate_words(std::size_t count);

  const CloudIndex* queries_;
  std::size_t lanes_;
  std::uint64_t capacity_bytes_;
  std::vector<std::vector<Entry>> tiles_;  // The entries of each tile's first groups, in order.
  LargeArray<std::uint32_t> arena_;        // Its pages are faulted in as it fills.
  std::atomic<std::size_t> used_words_ = 0;
};

// A search for one thread that replays the groups in a cache, and searches and records the others.
class CachedSearch final : public NeighbourSearch {
 public:
  // `cache` may be null. Otherwise every search that uses it has the same clouds and the same k.
  CachedSearch(const CloudIndex& cloud, const CloudIndex& queries, const SearchRequest& request,
               NeighbourCache* cache);

  // The calls of find() that follow must be for the groups of `tile`, in order.
  void start_tile(std::size_t tile);

  Neighbours find(const QueryGroup& group) override;

 private:
  Neighbours replay_entry(const NeighbourCache::Entry& entry);
  void record_entry(const Neighbours& found, std::size_t query_count);
  std::size_t get_words_per_group() const { return request_.k * cache_->lanes_ / 2; }

  const CloudIndex& cloud_;
  const CloudIndex& queries_;
  const SearchRequest request_;
  NeighbourCache* const cache_;
  std::unique_ptr<NeighbourSearch> search_;  // Created at the first cache miss.
  std::vector<NeighbourCache::Entry>* entries_ = nullptr;
  std::size_t group_index_ = 0;
  std::span<std::uint32_t> free_words_;            // Allocated for the tile's remaining groups.
  std::span<const std::uint32_t> recorded_ranks_;  // The cache's copy of the search's table.
  const std::uint32_t* replayed_ranks_ = nullptr;  // The last result's table, if it was replayed.
  LargeArray<Point> points_;
  LargeArray<std::uint32_t> offsets_;
};

}  // namespace pcqa
