#include "core/metrics/pointpca/comparison.h"

#include <algorithm>
#include <array>
#include <cfloat>

#include "core/search/nearest/correspondences.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/metrics/pointpca/comparison.cpp"
#include <hwy/foreach_target.h>

#include "core/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// Here the lanes hold several descriptors of one point, so a neighbour costs one contiguous load.
template <Channels Compared>
class TileComparator {
 public:
  TileComparator(const pointpca::DescriptorTable& from, const pointpca::DescriptorTable& to)
      : from_(from),
        to_(to),
        inverse_k_(1.0F / static_cast<float>(from.settings.k)),
        inverse_k_minus_1_(1.0F / static_cast<float>(from.settings.k - 1)) {}

  pointpca::PredictorSums compare_tile(const Correspondences& matches) {
    const std::size_t count = matches.size();
    const std::uint32_t first_tree_index = from_.tree_indices[matches.get_rank(0)];
    std::array<RowPair, kMaxTilePoints> pairs;
    for (std::size_t i = 0; i < count; ++i) {
      pairs[i] = {from_.pages.get_row(first_tree_index + i),
                  to_.get_row(matches.get_ties(i).front())};
    }
    std::size_t fetched = 0;
    for (std::size_t i = 0; i < count; i += kBatchSize) {
      for (; fetched < std::min(i + kPrefetchDistance, count); ++fetched) {
        from_.prefetch_row(pairs[fetched].from);
        to_.prefetch_row(pairs[fetched].to);
      }
      compare_batch({&pairs[i], std::min(kBatchSize, count - i)});
    }
    return {map_columns_to_predictors(sums_), map_columns_to_predictors(counts_)};
  }

 private:
  static constexpr pointpca::RowLayout kLayout{Compared};
  static constexpr std::size_t kColumns = kLayout.get_column_count();
  static constexpr hn::CappedTag<float, pointpca::kColourDescriptors> kChunkTag{};
  static constexpr std::size_t kStep = hn::MaxLanes(kChunkTag);
  static constexpr std::size_t kChunkCount = kColumns / kStep;
  using Chunk = hn::Vec<decltype(kChunkTag)>;
  using Features = std::array<Chunk, 2 * kChunkCount>;  // The means, then the standard deviations.
  using Totals = std::array<double, 2 * kColumns>;

  static constexpr float kEpsilon = DBL_EPSILON;         // MATLAB's `eps`.
  static constexpr std::size_t kBatchSize = 16;          // Samples summed in float.
  static constexpr std::size_t kPrefetchDistance = 128;  // In points; covers most neighbours.

  struct RowPair {
    std::uint32_t from, to;
  };

  HWY_NOINLINE void compare_batch(std::span<const RowPair> pairs) {
    Features sums;
    sums.fill(hn::Zero(kChunkTag));
    Features counts = sums;
    for (const RowPair pair : pairs) {
      const Features a = compute_features(from_, pair.from);
      const Features b = compute_features(to_, pair.to);
#pragma GCC unroll 6
      for (std::size_t i = 0; i < a.size(); ++i) {
        const Chunk sample = hn::Abs(a[i] - b[i]) /
                             (hn::Max(hn::Abs(a[i]), hn::Abs(b[i])) + hn::Set(kChunkTag, kEpsilon));
        const auto is_finite = hn::IsFinite(sample);
        sums[i] = sums[i] + hn::IfThenElseZero(is_finite, sample);
        counts[i] = counts[i] + hn::IfThenElseZero(is_finite, hn::Set(kChunkTag, 1));
      }
    }
    accumulate(sums, sums_);
    accumulate(counts, counts_);
  }

  // A table may have more columns than are compared.
  static HWY_INLINE const float* get_first_row(const pointpca::DescriptorTable& table) {
    return table.descriptors.data() +
           (kLayout.has_geometry() ? 0 : table.settings.layout.get_first_colour_column());
  }
  static HWY_INLINE std::size_t get_stride(const pointpca::DescriptorTable& table) {
    return Compared == Channels::kAll ? kColumns : table.settings.layout.get_column_count();
  }

  // Offsets from the point's own descriptors keep the variance accurate in float.
  HWY_INLINE Features compute_features(const pointpca::DescriptorTable& cloud,
                                       std::size_t row_index) const {
    const std::size_t others = cloud.settings.k - 1;
    const float* const rows = get_first_row(cloud);
    const std::size_t stride = get_stride(cloud);
    const std::uint32_t* const neighbours = &cloud.neighbours[row_index * others];
    std::array<Chunk, kChunkCount> own, sum, squares;
#pragma GCC unroll 6
    for (std::size_t i = 0; i < kChunkCount; ++i) {
      own[i] = hn::LoadU(kChunkTag, rows + row_index * stride + i * kStep);
      sum[i] = squares[i] = hn::Zero(kChunkTag);
    }
    for (std::size_t j = 0; j < others; ++j) {
      const float* const row = rows + std::size_t{neighbours[j]} * stride;
#pragma GCC unroll 6
      for (std::size_t i = 0; i < kChunkCount; ++i) {
        const Chunk offset = hn::LoadU(kChunkTag, row + i * kStep) - own[i];
        sum[i] = sum[i] + offset;
        squares[i] = hn::MulAdd(offset, offset, squares[i]);
      }
    }
    const Chunk inverse_k = hn::Set(kChunkTag, inverse_k_);
    const Chunk inverse_k_minus_1 = hn::Set(kChunkTag, inverse_k_minus_1_);
    Features features;
#pragma GCC unroll 6
    for (std::size_t i = 0; i < kChunkCount; ++i) {
      const Chunk shift = sum[i] * inverse_k;
      const Chunk mean = own[i] + shift;
      const Chunk deviation =
          hn::Sqrt(hn::Abs(hn::NegMulAdd(shift, sum[i], squares[i])) * inverse_k_minus_1);
      features[i] = mean;
      // A deviation this small is rounding noise, which the relative difference would amplify.
      features[kChunkCount + i] =
          hn::IfThenZeroElse(deviation < hn::Set(kChunkTag, 1e-6F) * hn::Abs(mean), deviation);
    }
    return features;
  }

  static HWY_INLINE void accumulate(const Features& features, Totals& totals) {
    std::array<float, 2 * kColumns> flat;
    for (std::size_t i = 0; i < features.size(); ++i) {
      hn::StoreU(features[i], kChunkTag, &flat[i * kStep]);
    }
    for (std::size_t i = 0; i < flat.size(); ++i) totals[i] += flat[i];
  }

  // Predictors that have no column get 0.
  static auto map_columns_to_predictors(const Totals& totals) {
    std::array<double, pointpca::kPredictors.size()> values{};
    for (std::size_t half = 0; half < 2; ++half) {
      const double* const row = &totals[half * kColumns];
      double* const out = &values[half * pointpca::kDescriptors];
      if constexpr (kLayout.has_geometry()) std::copy_n(row, pointpca::kGeometryDescriptors, out);
      if constexpr (kLayout.has_colour()) {
        std::copy_n(row + kLayout.get_first_colour_column(), pointpca::kColourDescriptors,
                    out + pointpca::kGeometryDescriptors);
      }
    }
    return values;
  }

  const pointpca::DescriptorTable& from_;
  const pointpca::DescriptorTable& to_;
  const float inverse_k_;
  const float inverse_k_minus_1_;
  Totals sums_{};
  Totals counts_{};
};

pointpca::PredictorSums compare_pointpca_tile(const pointpca::DescriptorTable& a,
                                              const pointpca::DescriptorTable& b,
                                              pointpca::RowLayout layout,
                                              const Correspondences& matches) {
  if (!layout.has_colour())
    return TileComparator<Channels::kGeometryOnly>(a, b).compare_tile(matches);
  if (!layout.has_geometry())
    return TileComparator<Channels::kColourOnly>(a, b).compare_tile(matches);
  return TileComparator<Channels::kAll>(a, b).compare_tile(matches);
}

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pcqa {

HWY_EXPORT(compare_pointpca_tile);

pointpca::PredictorSums pointpca::compare_features(const DescriptorTable& source,
                                                   const DescriptorTable& target,
                                                   RowLayout compared,
                                                   const Correspondences& matches) {
  return HWY_DYNAMIC_DISPATCH(compare_pointpca_tile)(source, target, compared, matches);
}

}  // namespace pcqa
#endif
