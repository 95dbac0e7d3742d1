#include <gmock/gmock.h>

#include <cmath>
#include <cstdlib>
#include <numeric>
#include <random>

#include "core/error_map/orientation.h"
#include "core/error_map/viewer/html_writer.h"
#include "core/error_map/viewer/point_batches.h"
#include "core/error_map/viewer/voxel_downsampling.h"
#include "core/error_map/viewer/worst_regions.h"
#include "tests/synthetic/distortions.h"
#include "tests/synthetic/generator.h"
#include "tests/unit/support/data.h"

namespace pcqa::error_map {
namespace {

using UpAxis = ErrorMapOptions::UpAxis;

// A `side` by `side` height field with z up and a point spacing of 1.
Cloud generate_terrain(int side, float hill_height) {
  Cloud terrain;
  terrain.has_colour = true;
  for (int i = 0; i < side * side; ++i) {
    const auto [column, row] = std::div(i, side);
    const auto x = float(column), y = float(row);
    const float z = hill_height / 2 * std::sin(7 * x / side) * std::cos(5 * y / side);
    terrain.points.push_back({x, y, z, {}});
  }
  return terrain;
}

Orientation orient_cloud(const Cloud& cloud, UpAxis up_axis = UpAxis::kAuto) {
  return compute_orientation(cloud.points, compute_robust_extent(cloud.points), up_axis);
}

TEST(Orientation, DetectsTheUpAxisOfTerrain) {
  for (const float hill_height : {0.F, 10.F, 45.F}) {
    const Cloud terrain = generate_terrain(100, hill_height);
    EXPECT_EQ(orient_cloud(terrain).front_camera.axes[1], (Vec3d{0, 0, 1})) << hill_height;
    const Orientation y_up = orient_cloud(synthetic::rotate(terrain, {1, 0, 0}, -90));
    EXPECT_EQ(y_up.front_camera.axes[1], (Vec3d{0, 1, 0})) << hill_height;
    EXPECT_TRUE(y_up.is_flat);
  }
}

TEST(Orientation, DetectsTheUpAxisOfALidarSweep) {
  Cloud sweep;
  for (int i = 0; i < 32 * 360; ++i) {
    const int ring = i / 360;
    const float range = 4 * std::pow(1.09F, float(ring)), angle = float(i) * 0.01745F;
    sweep.points.push_back(
        {range * std::cos(angle), range * std::sin(angle), float(i % 97 < 9 ? i % 5 : 0), {}});
  }
  EXPECT_EQ(orient_cloud(sweep).front_camera.axes[1], (Vec3d{0, 0, 1}));
}

TEST(Orientation, KeepsGeneratedObjectsUpright) {
  for (const unsigned variant : {0, 1, 2, 3}) {
    const Cloud cloud = synthetic::generate_cloud({.points = 5000, .variant = variant});
    EXPECT_EQ(orient_cloud(cloud).front_camera.axes[1], (Vec3d{0, 1, 0})) << variant;
  }
}

TEST(Orientation, AGivenUpAxisGivesARightHandedBasis) {
  const std::pair<UpAxis, Vec3d> cases[] = {
      {UpAxis::kX, {1, 0, 0}},          {UpAxis::kY, {0, 1, 0}},
      {UpAxis::kZ, {0, 0, 1}},          {UpAxis::kNegativeX, {-1, 0, 0}},
      {UpAxis::kNegativeY, {0, -1, 0}}, {UpAxis::kNegativeZ, {0, 0, -1}}};
  for (const auto& [up_axis, expected] : cases) {
    const auto [right, up, front] =
        orient_cloud(generate_terrain(20, 2), up_axis).front_camera.axes;
    EXPECT_EQ(up, expected);
    EXPECT_EQ(dot(cross(right, up), front), 1);
  }
}

TEST(VoxelDownsampling, MeetsItsLimitOnAnyDistribution) {
  std::mt19937 random(1);
  std::uniform_real_distribution<float> uniform(0, 1);
  const std::function<Point()> generators[] = {
      [&] { return Point{uniform(random), 0, 0, {}}; },
      [&] { return Point{0, uniform(random), uniform(random), {}}; },
      [&] { return Point{uniform(random), uniform(random), uniform(random), {}}; },
      [&] {
        return Point{std::pow(1e38F, uniform(random)), -std::pow(1e38F, uniform(random)), 0, {}};
      }};
  for (const auto& generate_point : generators) {
    std::vector<Point> points(20'000);
    std::ranges::generate(points, generate_point);
    std::ranges::sort(points, {}, &Point::x);
    std::vector<std::uint32_t> ranks(points.size());
    std::ranges::iota(ranks, 0);
    const PointSubset subset = downsample_by_voxel(points, ranks, 1000, 1e-3, test::get_workers());
    EXPECT_LE(subset.ranks.size(), 1000);
    // The last distribution has no scale, so most of its points share the outermost voxels.
    EXPECT_GT(subset.ranks.size(), &generate_point == &generators[3] ? 100 : 500);
    EXPECT_TRUE(std::ranges::is_sorted(subset.ranks));
  }
}

// A terrain that is its own distorted cloud, with the given damage at each point.
struct DamagedTerrain {
  DamagedTerrain(int side, const std::function<float(const Point&)>& get_damage)
      : cloud(merge_duplicates(generate_terrain(side, float(side) / 10), test::get_workers())),
        extent(compute_robust_extent(cloud.points)),
        levels("", Channels::kAll, extent.size, cloud.points.size()) {
    const auto predictors = get_source_metric().predictors;
    std::vector<float> samples;
    for (const PredictorInfo& info : predictors)
      samples.push_back(float(info.perfect_value.value_or(0)));
    for (std::uint32_t rank = 0; rank < cloud.points.size(); ++rank) {
      samples[0] = 1 - get_damage(cloud.points[rank]) / float(predictors[0].damage_weight);
      levels.set_row(rank, samples);
    }
  }

  Scene get_scene() const {
    return {options, cloud, cloud, extent, levels.columns()[0].field, {}, strays};
  }

  ErrorMapOptions options;
  MergedCloud cloud;
  RobustExtent extent;
  LevelTable levels;
  std::vector<Point> strays;
};

TEST(LevelTable, QuantizesEachFieldOnItsOwnScale) {
  const auto predictors = get_source_metric().predictors;
  LevelTable levels("g_parallelity_z", Channels::kGeometryOnly, 100, 1);
  std::vector<float> samples(predictors.size(), NAN);
  const auto set_sample = [&](std::string_view name, float value) {
    samples[std::ranges::find(predictors, name, &PredictorInfo::name) - predictors.begin()] = value;
  };
  set_sample("g_parallelity_z", 7);
  set_sample("g_pB2pA", 0.75);  // Half of 1.5% of the size.
  set_sample("g_planarity", 1);
  levels.set_row(0, samples);
  std::map<std::string, int> actual;
  for (const auto& column : levels.columns())
    actual[column.field.name] = levels.get_level(0, column);
  EXPECT_EQ(levels.columns()[0].field.name, "g_parallelity_z");
  EXPECT_FALSE(actual.contains("t_mu_y"));
  using testing::Pair;
  EXPECT_THAT(actual, testing::IsSupersetOf({Pair("g_parallelity_z", 254), Pair("g_pB2pA", 127)}));
  EXPECT_EQ(actual["damage"], 127);
  EXPECT_EQ(actual["g_planarity"], 0);
  EXPECT_EQ(actual["g_linearity"], kUndefinedLevel);
}

TEST(WorstRegions, AreCentredOnTheDamageWorstFirst) {
  DamagedTerrain terrain(200, [](const Point& point) {
    if (std::hypot(point.x - 151, point.y - 43) < 9) return 0.9F;
    return std::hypot(point.x - 40, point.y - 120) < 9 ? 0.5F : 0.F;
  });
  terrain.strays = {{100, 100, 60, {}}};  // One point is no region.
  const auto centres = find_worst_regions(terrain.get_scene(), terrain.levels, test::get_workers());
  ASSERT_EQ(centres.size(), 2);
  EXPECT_LT(std::hypot(centres[0].x - 151, centres[0].y - 43), 1.5);
  EXPECT_LT(std::hypot(centres[1].x - 40, centres[1].y - 120), 1.5);
}

TEST(WorstRegions, ASaturatedPatchIsOneRegionAtItsCentre) {
  const DamagedTerrain terrain(200, [](const Point& point) {
    return std::hypot(point.x - 120, point.y - 70) < 45 ? 1.F : 0.F;
  });
  const auto centres = find_worst_regions(terrain.get_scene(), terrain.levels, test::get_workers());
  ASSERT_EQ(centres.size(), 1);
  EXPECT_LT(std::hypot(centres[0].x - 120, centres[0].y - 70), 3);
}

TEST(WorstRegions, TheCentreOfARingLiesOnIt) {
  const auto is_on_ring = [](double x, double y) {
    return std::abs(std::hypot(x - 100, y - 100) - 60) < 15;
  };
  const DamagedTerrain terrain(
      200, [&](const Point& point) { return is_on_ring(point.x, point.y) ? 1.F : 0.F; });
  const Vec3d centre =
      find_worst_regions(terrain.get_scene(), terrain.levels, test::get_workers()).at(0);
  EXPECT_TRUE(is_on_ring(centre.x, centre.y));
}

TEST(WorstRegions, ACopyHasNone) {
  const DamagedTerrain terrain(50, [](const Point&) { return 0.F; });
  EXPECT_THAT(find_worst_regions(terrain.get_scene(), terrain.levels, test::get_workers()),
              testing::IsEmpty());
}

TEST(Viewer, ThinsALargeCloudEvenlyExceptAroundTheWorstRegions) {
  DamagedTerrain terrain(800, [](const Point& point) {
    return std::hypot(point.x - 600, point.y - 200) < 30 ? 1.F : 0.5F;
  });
  const Scene scene = terrain.get_scene();
  const auto centres = find_worst_regions(scene, terrain.levels, test::get_workers());
  std::array<int, 20 * 20> block_counts{};  // Of 40 by 40 points.
  for (const PointBatch& batch :
       select_point_batches(scene, std::span(centres).first(1), test::get_workers())) {
    if (batch.source != PointBatch::Source::kReference) continue;
    for (const std::uint32_t rank : batch.ranks) {
      ++block_counts[int(batch.points[rank].x) / 40 * 20 + int(batch.points[rank].y) / 40];
    }
  }
  EXPECT_EQ(block_counts[15 * 20 + 5], 1600);
  EXPECT_EQ(block_counts[14 * 20 + 4], 1600);
  EXPECT_THAT(std::span(block_counts).first(12 * 20),
              testing::Each(testing::AllOf(testing::Gt(600), testing::Lt(1100))));

  terrain.strays.assign_range(terrain.cloud.points);  // The largest page possible.
  EXPECT_LT(encode_html(terrain.get_scene(), terrain.levels, test::get_workers()).size(),
            20'000'000);
}

}  // namespace
}  // namespace pcqa::error_map
