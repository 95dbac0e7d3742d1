#pragma once

#include <memory>

#include "core/search/neighbours.h"

namespace pcqa {

class CloudIndex;

// Past this many candidates, scanning them costs more than a search of the tree for each query.
inline constexpr std::size_t kMaxCandidates = 16'384;

// The default search.
std::unique_ptr<NeighbourSearch> make_simd_search(const CloudIndex& cloud,
                                                  const CloudIndex& queries,
                                                  const SearchRequest& request);

}  // namespace pcqa
