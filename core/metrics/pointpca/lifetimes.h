#pragma once

#include <span>
#include <vector>

#include "core/metrics/pointpca/page_table.h"

namespace pcqa::pointpca {

// For each tile of `cloud`, the first and the last step that has a footprint which intersects the
// tile's box. Each step has `step_size` consecutive `footprints`. Together they cover the cloud.
std::vector<Lifetime> compute_lifetimes(const CloudIndex& cloud, std::span<const Aabbf> footprints,
                                        std::size_t step_size);

}  // namespace pcqa::pointpca
