// Evaluates the formulas on float and double, from the source text that the vector kernel uses.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "core/cloud/colour.h"
#include "core/cloud/deduplicate.h"
#include "core/io/decode.h"
#include "core/io/sources.h"
#include "core/metrics/pointpca2/predictors.h"
#include "core/metrics/pointpca2/scalar_accumulator.h"
#include "core/metrics/pooling.h"
#include "tests/unit/support/data.h"
#include "tests/unit/support/golden.h"

namespace pcqa {
namespace {

constexpr std::size_t kNeighbourCount = 81;
constexpr std::size_t kPredictorCount = pointpca2::kPredictors.size();

std::vector<Point> load_ycbcr_points(const std::filesystem::path& path) {
  FileSource source(path);
  DecodeOptions options;
  options.origin = Origin{};
  const MergedCloud cloud =
      merge_duplicates(decode_cloud(source, options, test::get_workers()), test::get_workers());
  std::vector<Point> points(cloud.points.begin(), cloud.points.end());
  for (Point& point : points) point.colour = to_ycbcr(point.colour);
  return points;
}

// Scans ever wider slabs of `points`, which are sorted by x. Equal distances are ordered by index.
std::vector<Point> find_neighbours(std::span<const Point> points, const Point& query) {
  std::vector<std::pair<float, std::size_t>> keys;
  for (float radius = 8; keys.size() < kNeighbourCount; radius *= 2) {
    keys.clear();
    std::size_t i =
        std::ranges::lower_bound(points, query.x - radius, {}, &Point::x) - points.begin();
    for (; i < points.size() && points[i].x < query.x + radius; ++i) {
      const float distance = squared_length(get_position(points[i]) - get_position(query));
      if (distance < radius * radius) keys.emplace_back(distance, i);
    }
  }
  std::ranges::sort(keys);
  keys.resize(kNeighbourCount);
  std::vector<Point> neighbours;
  neighbours.reserve(keys.size());
  for (const auto& [distance, index] : keys) neighbours.push_back(points[index]);
  return neighbours;
}

std::array<float, kPredictorCount> compute_scalar_samples(std::span<const Point> a,
                                                          std::span<const Point> b) {
  return scalar::compute_pointpca2_samples(
      kNeighbourCount, [&](std::size_t j) { return a[j]; }, [&](std::size_t j) { return b[j]; },
      Channels::kAll);
}

TEST(PointPca2Formulas, MatchTheGoldenValuesOnPlainScalars) {
  static_assert(std::is_same_v<decltype(scalar::LocalFrame::epsilon), float>);
  for (const auto& pair : test::load_synthetic_golden("pointpca2")) {
    SCOPED_TRACE(pair.distorted.filename().string());
    const std::vector<Point> reference = load_ycbcr_points(pair.reference);
    const std::vector<Point> distorted = load_ycbcr_points(pair.distorted);
    std::vector<PartialMeans<kPredictorCount>> parts(reference.size());
    test::get_workers().for_each(reference.size(), [&](std::size_t rank) {
      const auto samples = compute_scalar_samples(find_neighbours(reference, reference[rank]),
                                                  find_neighbours(distorted, reference[rank]));
      for (std::size_t i = 0; i < kPredictorCount; ++i) {
        if (!std::isfinite(samples[i])) continue;
        parts[rank].sums[i] = samples[i];
        parts[rank].counts[i] = 1;
      }
    });
    const std::vector<double> means = pool_means(parts);
    for (std::size_t i = 0; i < kPredictorCount; ++i) {
      const std::string name(pointpca2::kPredictors[i].name);
      const auto& expected = pair.predictors.at(name);
      EXPECT_NEAR(means[i], expected.value, expected.tolerance) << name;
    }
  }
}

}  // namespace
}  // namespace pcqa
