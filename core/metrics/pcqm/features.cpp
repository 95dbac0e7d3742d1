#include "core/metrics/pcqm/features.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/metrics/pcqm/features.cpp"
#include <hwy/foreach_target.h>

#include "core/metrics/lane_access-inl.h"
#include "core/metrics/pcqm/formulas-inl.h"
#include "core/metrics/pooling-inl.h"
#include "core/search/radius/radius_candidates-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

HWY_INLINE void add_to_total(VecF32 part, VecF64& total) { total = total + to_doubles(part); }

HWY_INLINE void add_to_total(const PowerSums<VecF32>& part, PowerSums<VecF64>& total) {
  add_to_total(part.values, total.values);
  add_to_total(part.squares, total.squares);
}

HWY_INLINE void add_to_total(const PcqmCloudSums<VecF32>& part, PcqmCloudSums<VecF64>& total) {
  add_to_total(part.weight, total.weight);
  add_to_total(part.curvature, total.curvature);
  add_to_total(part.lightness, total.lightness);
  add_to_total(part.chroma, total.chroma);
}

// The sums over the neighbourhoods of one group. Each chunk of candidates is summed in float, in
// several loops so that the sums of each stay in registers.
class NeighbourhoodSums {
 public:
  static constexpr std::size_t kChunkSize = 160;

  NeighbourhoodSums(const SortedPoints& cloud, std::span<const pcqm::PointValues> values,
                    const QueryGroup& group, double radius)
      : values_(values.data()),
        position_(load_points(group.points.data()).position()),
        inverse_squared_radius_(static_cast<float>(1 / (radius * radius))) {
    const auto rounded = static_cast<float>(radius * radius);
    limit_ = rounded < radius * radius ? std::nextafter(rounded, INFINITY) : rounded;
    std::array<pcqm::PointValues, kLanes> own;
    for (std::size_t lane = 0; lane < kLanes; ++lane)
      own[lane] = values[cloud.get_begin(group.ranks[std::min(lane, group.ranks.size() - 1)])];
    for (std::size_t axis = 0; axis < 3; ++axis) {
      projection_offset_[axis] =
          gather_lanes([&](std::size_t lane) { return own[lane].projection_offset[axis]; });
    }
    const auto gather_centre = [&](Side side) HWY_ATTR {
      return PcqmCentre{
          gather_lanes([&](std::size_t lane) { return (own[lane].*side).curvature; }),
          gather_lanes([&](std::size_t lane) { return (own[lane].*side).lightness; })};
    };
    reference_centre_ = gather_centre(&pcqm::PointValues::reference);
    distorted_centre_ = gather_centre(&pcqm::PointValues::distorted);
  }

  void add_candidates(const RadiusCandidates::Selection& chunk) {
    compute_squared_distances(chunk);
    compute_weights(chunk.slots.size());
    add_reference_sums(chunk.slots.size());
    add_distorted_sums(chunk.slots.size());
  }

  std::array<VecF64, pcqm::kFeatureCount> compute_samples() const {
    return compute_pcqm_samples(reference_, distorted_, joint_, reference_centre_,
                                distorted_centre_);
  }

 private:
  using Side = pcqm::CloudValues pcqm::PointValues::*;
  using Weights = std::array<VecF32, kChunkSize>;  // 0 outside the neighbourhood.

  // Leaves them in the arrays of weights. It also copies the values, which are scattered in memory.
  HWY_NOINLINE void compute_squared_distances(const RadiusCandidates::Selection chunk) {
    const RadiusCandidates::Batch& batch = chunk.batch;
    const Vec3<VecF32> position = position_, projection_offset = projection_offset_;
    const pcqm::PointValues* const all_values = values_;
    const auto broadcast_vector = [](float x, float y, float z) HWY_ATTR {
      return Vec3<VecF32>{broadcast(x), broadcast(y), broadcast(z)};
    };
    for (std::size_t i = 0; i < chunk.slots.size(); ++i) {
      const std::uint32_t j = chunk.slots[i];
      const pcqm::PointValues& values = all_values[batch.tree_indices[j]];
      const Vec3f& shift = values.projection_offset;
      const Vec3<VecF32> offset = broadcast_vector(batch.x[j], batch.y[j], batch.z[j]) - position;
      const Vec3<VecF32> projected =
          offset + (broadcast_vector(shift.x, shift.y, shift.z) - projection_offset);
      chunk_values_[i] = values;
      reference_weights_[i] = dot(offset, offset);
      distorted_weights_[i] = dot(projected, projected);
    }
  }

  HWY_NOINLINE void compute_weights(std::size_t count) {
    const VecF32 limit = broadcast(limit_),
                 inverse_squared_radius = broadcast(inverse_squared_radius_);
    for (std::size_t i = 0; i < count; ++i) {
      const MaskF32 is_member = reference_weights_[i] < limit;
      reference_weights_[i] = hn::IfThenElseZero(
          is_member, compute_gaussian_weight(reference_weights_[i], inverse_squared_radius));
      distorted_weights_[i] = hn::IfThenElseZero(
          is_member, compute_gaussian_weight(distorted_weights_[i], inverse_squared_radius));
    }
  }

  // The sums that use the reference's weights.
  HWY_NOINLINE void add_reference_sums(std::size_t count) {
    const PcqmCentre centre = reference_centre_;
    const VecF32 distorted_centre = distorted_centre_.curvature;
    PcqmCloudSums<VecF32> sums{};
    PcqmJointSums<VecF32> joint{};
    for (std::size_t i = 0; i < count; ++i) {
      const pcqm::PointValues& values = chunk_values_[i];
      const VecF32 weight = reference_weights_[i];
      const VecF32 curvature = broadcast(values.reference.curvature) - centre.curvature;
      const VecF32 other = broadcast(values.distorted.curvature) - distorted_centre;
      sums.add(weight, curvature, broadcast(values.reference.lightness) - centre.lightness,
               broadcast(values.reference.chroma));
      joint.distorted_curvature = mul_add(weight, other, joint.distorted_curvature);
      joint.curvature_products = mul_add(weight * curvature, other, joint.curvature_products);
      joint.hue_difference =
          mul_add(weight, broadcast(values.hue_difference), joint.hue_difference);
    }
    add_to_total(sums, reference_);
    add_to_total(joint.distorted_curvature, joint_.distorted_curvature);
    add_to_total(joint.curvature_products, joint_.curvature_products);
    add_to_total(joint.hue_difference, joint_.hue_difference);
  }

  // The sums that use the distorted cloud's weights, or none.
  HWY_NOINLINE void add_distorted_sums(std::size_t count) {
    const PcqmCentre centre = distorted_centre_;
    const VecF32 reference_centre = reference_centre_.lightness;
    PcqmCloudSums<VecF32> sums{};
    PcqmJointSums<VecF32> joint{};
    for (std::size_t i = 0; i < count; ++i) {
      const pcqm::PointValues& values = chunk_values_[i];
      const VecF32 lightness = broadcast(values.distorted.lightness) - centre.lightness;
      sums.add(distorted_weights_[i], broadcast(values.distorted.curvature) - centre.curvature,
               lightness, broadcast(values.distorted.chroma));
      const MaskF32 is_member = reference_weights_[i] > hn::Zero(kF32Tag);
      const VecF32 a =
          hn::IfThenElseZero(is_member, broadcast(values.reference.lightness) - reference_centre);
      const VecF32 b = hn::IfThenElseZero(is_member, lightness);
      joint.count = joint.count + hn::IfThenElseZero(is_member, broadcast(1));
      joint.reference_lightness.add(a);
      joint.distorted_lightness.add(b);
      joint.lightness_products = mul_add(a, b, joint.lightness_products);
    }
    add_to_total(sums, distorted_);
    add_to_total(joint.count, joint_.count);
    add_to_total(joint.reference_lightness, joint_.reference_lightness);
    add_to_total(joint.distorted_lightness, joint_.distorted_lightness);
    add_to_total(joint.lightness_products, joint_.lightness_products);
  }

  const pcqm::PointValues* const values_;
  const Vec3<VecF32> position_;
  const float inverse_squared_radius_;
  float limit_;  // A member's squared distance is below this.
  Vec3<VecF32> projection_offset_;
  PcqmCentre reference_centre_, distorted_centre_;
  PcqmCloudSums<VecF64> reference_{}, distorted_{};
  PcqmJointSums<VecF64> joint_{};
  std::array<pcqm::PointValues, kChunkSize> chunk_values_;
  Weights reference_weights_, distorted_weights_;
};

// Duplicates have the same samples, so each rank's are multiplied by its point count.
PartialMeans<pcqm::kFeatureCount> sum_pcqm_tile(const CloudIndex& reference, std::size_t tile,
                                                std::span<const pcqm::PointValues> values,
                                                double radius, const Workers& workers) {
  const SortedPoints points = get_unmerged_points(reference.cloud());
  RadiusCandidates candidates(reference, points, radius, workers);
  SamplePool<pcqm::kFeatureCount> pool;
  reference.for_each_group(tile, [&](const QueryGroup& group) HWY_ATTR {
    NeighbourhoodSums sums(points, values, group, radius);
    candidates.set_group(group);
    candidates.for_each_selection(NeighbourhoodSums::kChunkSize,
                                  [&](const RadiusCandidates::Selection& chunk)
                                      HWY_ATTR { sums.add_candidates(chunk); });
    const VecF32 point_counts = gather_lanes([&](std::size_t lane) {
      const std::uint32_t rank = group.ranks[std::min(lane, group.ranks.size() - 1)];
      return static_cast<float>(points.get_end(rank) - points.get_begin(rank));
    });
    const auto samples = sums.compute_samples();
    for (std::size_t i = 0; i < samples.size(); ++i)
      pool.get_next_samples()[i] = point_counts * to_floats(samples[i]);
    pool.commit_samples(group.ranks.size());
  });
  return pool.take_totals();
}

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pcqa {

HWY_EXPORT(sum_pcqm_tile);

std::vector<double> pcqm::compute_features(const CloudIndex& reference,
                                           std::span<const PointValues> values, double radius,
                                           const Workers& workers) {
  std::vector<PartialMeans<kFeatureCount>> tiles(reference.tile_count());
  workers.for_each(tiles.size(), [&](std::size_t tile) {
    tiles[tile] = HWY_DYNAMIC_DISPATCH(sum_pcqm_tile)(reference, tile, values, radius, workers);
  });
  std::vector<double> means = pool_means(tiles);
  for (double& mean : means) mean *= static_cast<double>(reference.points().size()) / values.size();
  return means;
}

}  // namespace pcqa
#endif
