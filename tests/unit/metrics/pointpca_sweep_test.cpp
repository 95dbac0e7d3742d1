#include <gmock/gmock.h>

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "core/metrics/pointpca/footprint.h"
#include "core/metrics/pointpca/lifetimes.h"
#include "core/metrics/pointpca/sweep.h"
#include "tests/synthetic/distortions.h"
#include "tests/synthetic/generator.h"
#include "tests/unit/metrics/helpers.h"

namespace pcqa::test {
namespace {

PreparedCloud prepare_reference(const Cloud& cloud) {
  return {merge_duplicates(cloud, get_workers()), SearchBackend::kSimd};
}

pointpca::Settings make_sweep_settings(std::size_t k = 9, Channels channels = Channels::kAll) {
  return {3, k, &get_colour_space("rgb"), {channels}};
}

TEST(PointPcaSweep, FootprintsContainTheNearestNeighboursOnAnyShape) {
  for (const char* shape : kDegenerateShapes) {
    PreparedCloud prepared = prepare_reference(make_shape(shape, 3000, 1));
    const CloudIndex& cloud = prepared.get_index(get_workers());
    const pointpca::DescriptorTable table(cloud, make_sweep_settings(), get_workers());
    for (const std::size_t k : {3, 9, 81}) {
      const pointpca::FootprintCalculator calculator(cloud, table.tree_indices, k, get_workers());
      std::size_t outside_count = 0;
      for (std::size_t tile = 0; tile < cloud.tile_count(); ++tile) {
        const auto search = cloud.create_search(cloud, {.k = k});
        cloud.for_each_group(tile, [&](const QueryGroup& group) {
          const Neighbours nearest = search->find(group);
          for (std::size_t lane = 0; lane < group.ranks.size(); ++lane) {
            for (const Aabbf& box : {calculator.compute_footprint(group.ranks.subspan(lane, 1)),
                                     calculator.compute_footprint(*group.regions.back())}) {
              for (std::size_t j = 0; j < k; ++j) {
                outside_count += precise_squared_distance(nearest.get_point(j, lane), box) > 0;
              }
            }
          }
        });
      }
      EXPECT_EQ(outside_count, 0) << shape << ", k = " << k;
    }
  }
}

TEST(PointPcaSweep, AnOutlierWidensOnlyItsOwnFootprint) {
  Cloud plane;
  for (int x = 0; x < 100; ++x) {
    for (int y = 0; y < 100; ++y)
      plane.points.push_back({static_cast<float>(x), static_cast<float>(y), 0, {}});
  }
  plane.points.push_back({1000, 0, 0, {}});
  PreparedCloud prepared = prepare_reference(plane);
  const CloudIndex& cloud = prepared.get_index(get_workers());
  const pointpca::DescriptorTable table(cloud, make_sweep_settings(), get_workers());
  const pointpca::FootprintCalculator calculator(cloud, table.tree_indices, 9, get_workers());
  std::size_t wide_count = 0;
  for (std::uint32_t rank = 0; rank < cloud.points().size(); ++rank)
    wide_count += calculator.compute_footprint(std::span(&rank, 1)).get_extent(0) > 50 ? 1 : 0;
  EXPECT_GE(wide_count, 1);
  EXPECT_LE(wide_count, kLeafPoints);
}

TEST(PointPcaSweep, RowsAreReusedOnlyAfterTheirLifetime) {
  PreparedCloud prepared = prepare_reference(make_shape("line", 50'000, 1));
  const CloudIndex& cloud = prepared.get_index(get_workers());
  std::vector<Aabbf> footprints;
  for (std::size_t tile = 0; tile < cloud.tile_count(); ++tile) {
    footprints.push_back(cloud.get_tile_root(tile).box);
  }
  footprints.push_back(footprints.front());
  const auto lifetimes = pointpca::compute_lifetimes(cloud, footprints, 2);
  EXPECT_EQ(lifetimes.front().first_step, 0);
  EXPECT_EQ(lifetimes.front().last_step, cloud.tile_count() / 2);

  const pointpca::PageTable pages(cloud, lifetimes);
  EXPECT_LT(pages.row_count(), cloud.points().size() / 4);
  for (std::size_t step = 0; step <= cloud.tile_count() / 2; ++step) {
    std::set<std::uint32_t> rows;
    for (std::size_t tile = 0; tile < cloud.tile_count(); ++tile) {
      if (step < lifetimes[tile].first_step || step > lifetimes[tile].last_step) continue;
      const Node& root = cloud.get_tile_root(tile);
      for (std::uint32_t i = root.begin; i < root.end; ++i) {
        ASSERT_TRUE(rows.insert(pages.get_row(i)).second) << "step " << step;
      }
    }
    EXPECT_LT(*rows.rbegin(), pages.row_count());
  }
}

TEST(PointPcaSweep, ManyStepsGiveTheValuesOfOneStep) {
  // Steps grow with the thread count.
  WorkerPool one_thread(1);
  WorkerPool many_threads(32);
  const Cloud cloud = synthetic::generate_cloud({.points = 120'000});
  PreparedCloud reference = prepare_reference(cloud);
  const Cloud compressed = synthetic::compress(cloud, 2);
  for (const auto& [name, points] : {std::pair{"compressed", compressed},
                                     {"outliers", synthetic::add_outliers(compressed, 300)},
                                     {"half missing", synthetic::remove_top(compressed, 0.5)},
                                     {"shifted", synthetic::transform(compressed, 1, {0, 90, 0})},
                                     {"equal geometry", synthetic::add_colour_noise(cloud, 9)}}) {
    PreparedCloud distorted(merge_duplicates(points, get_workers()), reference, get_workers());
    const auto sweep = [&](WorkerPool& pool) {
      return sweep_clouds(reference, distorted, make_sweep_settings(40), nullptr, Workers(pool));
    };
    EXPECT_EQ(sweep(one_thread), sweep(many_threads)) << name;
  }
}

TEST(PointPcaSweep, ACachedReferenceServesLaterCloudsWithTheSameValues) {
  WorkerPool pool(1);
  const Workers workers(pool);
  const Cloud cloud = synthetic::generate_cloud({.points = 60'000});
  PreparedCloud reference = prepare_reference(cloud);
  std::optional<pointpca::DescriptorTable> cache;
  const auto expect_same_values = [&](unsigned level, Channels channels) {
    PreparedCloud distorted(merge_duplicates(synthetic::compress(cloud, level), workers), reference,
                            workers);
    const pointpca::Settings settings = make_sweep_settings(9, channels);
    EXPECT_EQ(sweep_clouds(reference, distorted, settings, &cache, workers),
              sweep_clouds(reference, distorted, settings, nullptr, workers));
  };
  expect_same_values(2, Channels::kColourOnly);
  expect_same_values(3, Channels::kAll);  // Replaces the table, which has no geometry.
  ASSERT_TRUE(cache);
  const float* const descriptors = cache->descriptors.data();
  expect_same_values(4, Channels::kColourOnly);
  expect_same_values(2, Channels::kAll);
  EXPECT_EQ(cache->descriptors.data(), descriptors);
  EXPECT_EQ(cache->settings.layout.channels, Channels::kAll);
}

}  // namespace
}  // namespace pcqa::test
