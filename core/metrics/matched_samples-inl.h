// Pools a similarity of per-point records over the correspondences between two clouds.
#if defined(PCQA_METRICS_MATCHED_SAMPLES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_METRICS_MATCHED_SAMPLES_INL_H
#undef PCQA_METRICS_MATCHED_SAMPLES_INL_H
#else
#define PCQA_METRICS_MATCHED_SAMPLES_INL_H
#endif

#include <algorithm>
#include <array>
#include <vector>

#include "core/metrics/lane_access-inl.h"
#include "core/metrics/pooling-inl.h"
#include "core/metrics/prepared_cloud.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// The means of `compute_samples(record, nearest target's record)` over the source cloud. Records
// have 16 bytes, are indexed by rank, and reach the function as PointLanes.
template <std::size_t Predictors, typename Record, typename ComputeSamples>
std::vector<double> pool_matched_samples(CorrespondenceCache& correspondences, const Record* source,
                                         const Record* target,
                                         const ComputeSamples& compute_samples,
                                         const Workers& workers) {
  std::vector<PartialMeans<Predictors>> tiles(correspondences.source().tile_count());
  workers.for_each(tiles.size(), [&](std::size_t tile) HWY_ATTR {
    const auto matches = correspondences.get_tile(tile, workers);
    const std::size_t count = matches->size();
    std::array<std::uint32_t, kMaxTilePoints + kLanes> ranks, nearest;
    for (std::size_t i = 0; i < count + kLanes; ++i) {
      ranks[i] = matches->get_rank(std::min(i, count - 1));
      nearest[i] = matches->get_ties(std::min(i, count - 1)).front();
    }
    SamplePool<Predictors> pool;
    for (std::size_t i = 0; i < count; i += kLanes) {
      pool.add(compute_samples(load_indexed(source, &ranks[i]), load_indexed(target, &nearest[i])),
               std::min(kLanes, count - i));
    }
    tiles[tile] = pool.take_totals();
  });
  return pool_means(tiles);
}

// The smaller of each mean's two directions.
template <std::size_t Predictors, typename Record, typename ComputeSamples>
std::vector<double> pool_symmetric_similarity(PairCorrespondences& correspondences,
                                              const Record* reference, const Record* distorted,
                                              const ComputeSamples& compute_samples,
                                              const Workers& workers) {
  auto means = pool_matched_samples<Predictors>(correspondences.from_reference, reference,
                                                distorted, compute_samples, workers);
  const auto reverse = pool_matched_samples<Predictors>(correspondences.from_distorted, distorted,
                                                        reference, compute_samples, workers);
  for (std::size_t i = 0; i < Predictors; ++i) means[i] = std::min(means[i], reverse[i]);
  return means;
}

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
