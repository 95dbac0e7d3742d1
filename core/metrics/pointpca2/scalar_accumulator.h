// PointPCA2's samples on plain scalars, with the same rounding as on vectors.
#pragma once

#include <array>
#include <cstddef>
#include <limits>
#include <span>

#include "core/cloud/channels.h"
#include "core/metrics/pointpca2/formulas-inl.h"

namespace pcqa::scalar {

using PointPca2Samples = std::array<float, kColourSamples + kGeometrySamples>;

PCQA_INLINE Vec3f add_channel_products(const Vec3f& a, const Vec3f& b, const Vec3f& sums) {
  return {mul_add(a.x, b.x, sums.x), mul_add(a.y, b.y, sums.y), mul_add(a.z, b.z, sums.z)};
}

struct NeighbourValues {
  Vec3f offset, colour;
};

template <typename AnyPoint>
PCQA_INLINE NeighbourValues add_neighbour(const AnyPoint& point, NeighbourhoodMoments& sums) {
  const Vec3f offset = get_position(point) - sums.anchor;
  const Vec3f colour = vec3_cast<float>(Vec3<int>{point.colour.r, point.colour.g, point.colour.b});
  sums.moments.add(offset);
  sums.colour_sums = sums.colour_sums + colour;
  sums.colour_squares = add_channel_products(colour, colour, sums.colour_squares);
  return {offset, colour};
}

// `get_a(j)` and `get_b(j)` return the j-th of `k` ordered neighbours, with its colour in YCbCr.
// The samples that `channels` excludes are NaN.
template <typename GetPointA, typename GetPointB>
PCQA_INLINE PointPca2Samples compute_pointpca2_samples(std::size_t k, const GetPointA& get_a,
                                                       const GetPointB& get_b, Channels channels) {
  const std::size_t anchor = get_anchor_index(k);
  NeighbourhoodMoments a{get_position(get_a(0)), get_position(get_a(anchor)), {}, {}, {}};
  NeighbourhoodMoments b{get_position(get_b(0)), get_position(get_b(anchor)), {}, {}, {}};
  CrossMoments cross{};
  for (std::size_t j = 0; j < k; ++j) {
    const NeighbourValues in_a = add_neighbour(get_a(j), a);
    const NeighbourValues in_b = add_neighbour(get_b(j), b);
    add_outer_product(in_a.offset, in_b.offset, cross.offsets);
    cross.colours = add_channel_products(in_a.colour, in_b.colour, cross.colours);
  }

  const FloatMomentNormalizer normalizer(k);
  PointPca2Samples samples;
  for (float& sample : samples) sample = std::numeric_limits<float>::quiet_NaN();
  const std::span<float, kColourSamples + kGeometrySamples> out(samples);
  if (channels != Channels::kGeometryOnly) {
    compute_colour_samples(ColourStatistics(a, normalizer), b, cross, normalizer,
                           out.first<kColourSamples>());
  }
  if (channels != Channels::kColourOnly) {
    PrincipalComponents components_a;
    PrincipalComponents components_b;
    compute_principal_components(a.moments, b.moments, normalizer, components_a, components_b);
    compute_geometry_samples(a, LocalFrame(a, components_a, normalizer), b, components_b, cross,
                             normalizer, out.last<kGeometrySamples>());
  }
  return samples;
}

}  // namespace pcqa::scalar
