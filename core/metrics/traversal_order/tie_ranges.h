#pragma once

#include <array>
#include <cstdint>

#include "core/search/neighbours.h"

namespace pcqa {

// For each lane, the rows [begin, end) of a search result whose order float cannot determine.
struct TieRanges {
  std::uint32_t tied_lanes;  // A bit mask. The other lanes' ranges are undefined.
  std::array<std::uint32_t, kMaxLanes> begins, ends;
};

// Finds the ties that span the boundary after the first `count` of the `row_count` rows of `found`.
// `count` is at least 1, and less than `row_count`.
TieRanges find_tie_ranges(const QueryGroup& group, const Neighbours& found, std::size_t row_count,
                          std::size_t count);

}  // namespace pcqa
