#pragma once

#include <cstdint>
#include <vector>

#include "core/search/cloud_index.h"

namespace pcqa::test {

using Ranks = std::vector<std::uint32_t>;

// The ranks of the k nearest points, for each query by rank.
std::vector<Ranks> search_all(const CloudIndex& queries, const CloudIndex& cloud, std::size_t k);

// Checks PCL's search, and the default one on every instruction set.
void expect_both_searches_equal_brute_force(const Cloud& query_cloud, const Cloud& cloud,
                                            std::size_t k);

}  // namespace pcqa::test
