#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/metrics/metric.h"
#include "core/metrics/pointpca2/predictors.h"
#include "core/metrics/pooling.h"
#include "core/search/cloud_index.h"
#include "core/search/neighbour_cache.h"

namespace pcqa::pointpca2 {

struct KernelArguments {
  const CloudIndex& queries;  // The reference, or a sample of its points.
  const CloudIndex& reference;
  std::span<const CloudIndex* const> distorted;  // They share the work on the reference.
  std::size_t k;
  Channels channels;
  const SampleObserver& observer;  // Must be empty if there are several distorted clouds.
  Aabbf pooled_bounds;             // Queries outside it reach the observer, but not the means.
  NeighbourCache* cache;           // For the search in `reference`. May be null.
  const Workers& workers;
};

using TileMeans = PartialMeans<kPredictors.size()>;

// Measures on the threads of `arguments.workers`. Returns the predictors of each distorted cloud.
std::vector<std::vector<double>> measure_clouds(const KernelArguments& arguments);

}  // namespace pcqa::pointpca2
