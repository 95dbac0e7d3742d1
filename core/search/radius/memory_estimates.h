#pragma once

#include <cstdint>

namespace pcqa {

inline constexpr std::uint64_t kMomentNodeBytes = 192;

// An upper bound on what a MomentTree takes. Full leaves would make a node for every 16 points.
constexpr std::uint64_t estimate_moment_tree_bytes(std::uint64_t points) {
  return (points / 7 + 64) * kMomentNodeBytes;
}

// The large-radius search has large buffers, so it is used only where a cloud is large too. One
// thread's search then takes no more than CloudIndex::estimate_search_bytes.
inline constexpr std::uint64_t kMinPointsForLargeRadiusSearch = 10'000;
inline constexpr std::uint64_t kSmallRadiusSearchBytes = 256 << 10;
inline constexpr std::uint64_t kLargeRadiusSearchBytes = 1856 << 10;

}  // namespace pcqa
