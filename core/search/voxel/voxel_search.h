#pragma once

#include <memory>

#include "core/search/neighbours.h"

namespace pcqa {

class CloudIndex;

// A search with 16-bit keys, for a cloud with a voxel spacing and queries with small integer
// coordinates. Groups whose neighbours are too distant or too many go to make_simd_search().
std::unique_ptr<NeighbourSearch> make_voxel_search(const CloudIndex& cloud,
                                                   const CloudIndex& queries,
                                                   const SearchRequest& request);

}  // namespace pcqa
