#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/metrics/pointpca/descriptor_table.h"

namespace pcqa::pointpca {

// Returns the predictors of a pair. It compares the tiles of both clouds in their order along the
// reference's longest axis, and stores a tile's descriptors only while comparisons read them.
//
// If `reference_cache` is null, nothing is retained. Otherwise its table is used if it has the
// columns of `settings`, and is replaced by a complete one if not.
std::vector<double> sweep_clouds(PreparedCloud& reference, PreparedCloud& distorted,
                                 const Settings& settings,
                                 std::optional<DescriptorTable>* reference_cache,
                                 const Workers& workers);

// An upper bound in bytes on what sweep_clouds allocates for one of its clouds, cached or not.
std::uint64_t estimate_sweep_bytes(std::uint64_t points, std::size_t k, const ColourSpace& space);

}  // namespace pcqa::pointpca
