#include "core/cloud/rank_lookup.h"

#include <algorithm>
#include <tuple>

namespace pcqa {

LargeArray<std::uint32_t> find_ranks(std::span<const Point> queries, std::span<const Point> sorted,
                                     const Workers& workers) {
  const auto get_key = [](const Point& point) { return std::tuple(point.x, point.y, point.z); };
  LargeArray<std::uint32_t> ranks(queries.size());
  workers.for_each_range(queries.size(), 1UZ << 13, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      const auto found = std::ranges::lower_bound(sorted, get_key(queries[i]), {}, get_key);
      const bool is_match = found != sorted.end() && get_key(*found) == get_key(queries[i]);
      ranks[i] = is_match ? static_cast<std::uint32_t>(found - sorted.begin()) : kNoRank;
    }
  });
  return ranks;
}

}  // namespace pcqa
