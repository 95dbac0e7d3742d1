#pragma once

#include <cstddef>

#include "core/search/cloud_index.h"

namespace pcqa {

// A deterministic stratified sample of `count` points, indexed for use as queries. Each point
// represents an equal, spatially compact fraction of the cloud. `count` must not exceed its size.
CloudIndex sample_uniformly(const CloudIndex& cloud, std::size_t count, const Workers& workers);

}  // namespace pcqa
