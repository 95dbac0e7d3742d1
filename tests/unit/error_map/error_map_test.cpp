#include <gmock/gmock.h>
#include <hwy/targets.h>
#include <png.h>

#include <cmath>
#include <cstring>
#include <random>
#include <set>

#include "core/base/error.h"
#include "core/engine/cloud_summary.h"
#include "core/engine/scorer.h"
#include "core/error_map/colour_scale.h"
#include "core/error_map/png_encoder.h"
#include "core/error_map/scalar_field.h"
#include "core/error_map/stray_points.h"
#include "core/error_map/viewport.h"
#include "core/io/decode.h"
#include "core/io/sources.h"
#include "tests/synthetic/distortions.h"
#include "tests/synthetic/generator.h"
#include "tests/unit/support/data.h"

namespace pcqa {
namespace {

using namespace synthetic;
using Format = ErrorMapOptions::Format;
using test::get_workers;
using testing::HasSubstr;

const Cloud& get_reference() {
  static const Cloud cloud = generate_cloud({.points = 30'000});
  return cloud;
}

ScoreOptions make_map_options(Format format = Format::kPly, std::string predictor = "") {
  ScoreOptions options;
  options.error_map = {format, std::move(predictor)};
  return options;
}

Assessment score_pair(Cloud distorted, const ScoreOptions& options = make_map_options(),
                      Cloud reference = get_reference(), const Workers& pool = get_workers()) {
  static const ModelStore models;
  Scorer scorer(options, models);
  scorer.set_reference(std::move(reference), pool);
  return scorer.score(std::move(distorted), pool);
}

struct [[gnu::packed]] PlyRow {
  float x, y, z;
  std::uint8_t red, green, blue;
  float quality, value;
  std::uint8_t stray;
};

std::vector<PlyRow> parse_ply_rows(const Assessment& assessment) {
  const std::string& file = assessment.error_map;
  const std::string_view last_line = "end_header\n";
  const std::size_t body = file.find(last_line) + last_line.size();
  std::vector<PlyRow> rows((file.size() - body) / sizeof(PlyRow));
  std::memcpy(rows.data(), &file[body], rows.size() * sizeof(PlyRow));
  EXPECT_THAT(file.substr(0, body),
              HasSubstr("element vertex " + std::to_string(rows.size()) + "\n"));
  return rows;
}

// The mean and the highest value of the points from `low` to `high`, as fractions of the height.
std::pair<double, float> get_mean_and_max_in_band(const std::vector<PlyRow>& rows, float low,
                                                  float high) {
  const float height = get_longest_extent(get_reference());
  double sum = 0, count = 0;
  float highest = 0;
  for (const PlyRow& row : rows) {
    if (row.y < low * height || row.y > high * height) continue;
    sum += row.value;
    count += 1;
    highest = std::max(highest, float{row.value});
  }
  return {sum / count, highest};
}

// The reference with `damage` applied between 40% and 55% of its height.
Cloud damage_band(const std::function<Cloud(Cloud)>& damage) {
  const float height = get_longest_extent(get_reference());
  const auto in_band = [&](const Point& p) { return p.y > 0.4F * height && p.y < 0.55F * height; };
  Cloud band = get_reference(), rest = get_reference();
  std::erase_if(band.points, std::not_fn(in_band));
  std::erase_if(rest.points, in_band);
  band = damage(std::move(band));
  rest.points.insert(rest.points.end(), band.points.begin(), band.points.end());
  return rest;
}

TEST(ErrorMap, LocalDamageAffectsOnlyItsRegion) {
  const std::map<std::string, std::function<Cloud(Cloud)>> damages{
      {"hole", [](Cloud c) { return keep_random(std::move(c), 0); }},
      {"geometry noise", [](Cloud c) { return add_geometry_noise(std::move(c), 1); }},
      {"colour noise", [](Cloud c) { return add_colour_noise(std::move(c), 80); }},
      {"wrong colours", [](Cloud c) { return permute_channels(std::move(c), {2, 1, 0}); }},
      {"compression", [](Cloud c) { return compress(std::move(c), 4); }}};
  for (const auto& [name, damage] : damages) {
    const auto rows = parse_ply_rows(score_pair(damage_band(damage)));
    EXPECT_GT(get_mean_and_max_in_band(rows, 0.42F, 0.53F).first, name == "hole" ? 0.99 : 0.15)
        << name;
    EXPECT_LT(get_mean_and_max_in_band(rows, 0, 0.35F).second, 1e-4) << name;
    EXPECT_LT(get_mean_and_max_in_band(rows, 0.6F, 1).second, 1e-4) << name;
  }
}

TEST(ErrorMap, DamageGrowsAsTheRateFallsAndHasNoUnit) {
  const auto compute_mean = [](const Assessment& assessment) {
    const auto rows = parse_ply_rows(assessment);
    double sum = 0;
    for (const PlyRow& row : rows) sum += row.value;
    return sum / double(rows.size());
  };
  const Cloud decoded = compress(get_reference(), 3);
  const double damage = compute_mean(score_pair(decoded));
  EXPECT_LT(compute_mean(score_pair(compress(get_reference(), 1))), damage);
  EXPECT_GT(compute_mean(score_pair(compress(get_reference(), 5))), damage);
  EXPECT_NEAR(compute_mean(score_pair(transform(decoded, 0.0018), make_map_options(),
                                      transform(get_reference(), 0.0018))),
              damage, 0.01);
}

TEST(ErrorMap, HoldsTheReferenceAndTheStraysInTheColoursOfTheirValues) {
  Cloud distorted = compress(get_reference(), 3);
  distorted.points.push_back({-40, 7, 3, {}});
  const auto rows = parse_ply_rows(score_pair(distorted));
  ASSERT_EQ(rows.size(), get_reference().points.size() + 1);
  const PlyRow stray = rows.back();
  EXPECT_TRUE(stray.x == -40 && stray.y == 7 && stray.z == 3 && stray.value == 1 &&
              stray.stray == 1);
  for (const PlyRow& row : rows) {
    ASSERT_EQ((Colour{row.red, row.green, row.blue, 0}), error_map::get_scale_colour(row.value));
    ASSERT_TRUE(row.quality == row.value);
  }
}

TEST(ErrorMap, StraysMatchBruteForceSearch) {
  const auto build_index = [](Cloud cloud) {
    return CloudIndex(merge_duplicates(std::move(cloud), get_workers()), SearchBackend::kSimd,
                      get_workers());
  };
  const Cloud small = generate_cloud({.points = 2000});
  const CloudIndex reference = build_index(small);
  const CloudIndex distorted = build_index(add_outliers(add_geometry_noise(small, 1), 1000));
  for (const double radius : {1.0, 3.0, 8.0}) {
    std::vector<Point> expected;
    for (const Point& a : distorted.points()) {
      const auto is_near = [&](const Point& b) {
        return std::hypot(double{a.x} - b.x, double{a.y} - b.y, double{a.z} - b.z) <= radius;
      };
      if (std::ranges::none_of(reference.points(), is_near)) expected.push_back(a);
    }
    ASSERT_FALSE(expected.empty());
    EXPECT_TRUE(error_map::find_stray_points(reference, distorted, radius, get_workers()) ==
                expected)
        << radius;
  }
}

TEST(ErrorMap, ACopyOfASparseSolidHasNoStrays) {
  const Cloud solid = add_outliers(generate_cloud({.points = 1000}), 40'000);
  EXPECT_EQ(parse_ply_rows(score_pair(solid, make_map_options(), solid)).size(),
            solid.points.size());
}

TEST(ErrorMap, DoesNotNeedPointPca2AmongTheResults) {
  ScoreOptions options = make_map_options();
  options.metrics = {"pointpca"};
  const Cloud distorted = remove_top(get_reference(), 0.1);
  const Assessment assessment = score_pair(distorted, options);
  ASSERT_EQ(assessment.results.size(), 1);
  EXPECT_EQ(assessment.results[0].metric, "pointpca");
  EXPECT_TRUE(assessment.error_map == score_pair(distorted).error_map);
}

TEST(ErrorMap, IsInTheFilesOwnCoordinates) {
  Cloud surveyed = transform(get_reference(), 1 / 64.0);
  surveyed.origin = {500'000, 4'000'000, 100};
  const std::string file = score_pair(surveyed, make_map_options(), surveyed).error_map;
  MemorySource source(file);
  const CloudSummary summary = summarise_cloud(source, {}, get_workers());
  EXPECT_EQ(summary.points, surveyed.points.size());
  EXPECT_EQ(summary.min, surveyed.origin);
  EXPECT_EQ(summary.max[1], 4'000'000 + double{get_longest_extent(surveyed)});
}

TEST(ErrorMap, ANamedPredictorsValuesAverageToThePredictor) {
  for (const std::string name : {"t_cov_u", "g_pB2pA", "g_planarity"}) {
    const Assessment assessment =
        score_pair(compress(get_reference(), 3), make_map_options(Format::kPly, name));
    EXPECT_THAT(assessment.error_map.substr(0, 500),
                HasSubstr("property float scalar_" + name + "\n"));
    double sum = 0, count = 0;
    for (const PlyRow& row : parse_ply_rows(assessment)) {
      if (std::isnan(row.value)) continue;
      sum += row.value;
      count += 1;
    }
    EXPECT_THAT(
        assessment.results.at(0).predictors,
        testing::Contains(testing::AllOf(
            testing::Field(&PredictorResult::name, name),
            testing::Field(&PredictorResult::value, testing::DoubleNear(sum / count, 1e-5)))));
  }
}

TEST(ErrorMap, EachPredictorsScaleStartsAtThePerfectCopysValue) {
  // These measure the shape of the neighbourhood too, so a perfect copy does not make them 0.
  const std::set<std::string_view> shapes{"g_pA2plA_y", "g_pA2plA_z", "g_pB2cA", "g_pB2plA_y",
                                          "g_pB2plA_z"};
  const Assessment assessment = score_pair(get_reference());
  for (const PredictorResult& predictor : assessment.results.at(0).predictors) {
    const auto field =
        error_map::select_scalar_field(std::string(predictor.name), Channels::kAll, 1);
    EXPECT_NEAR(field.best, shapes.contains(predictor.name) ? 0 : predictor.value, 0.02)
        << predictor.name;
  }
}

TEST(ErrorMap, RejectsAPredictorThatIsNotMeasured) {
  const auto throws_input_error = [](const std::string& text) {
    return testing::ThrowsMessage<InputError>(HasSubstr(text));
  };
  const ModelStore models;
  EXPECT_THAT([&] { Scorer(make_map_options(Format::kPng, "sharpness"), models); },
              throws_input_error("t_mu_y, "));
  Cloud colourless = set_colour_black(get_reference());
  colourless.has_colour = false;
  EXPECT_THAT([&] { score_pair(colourless, make_map_options(Format::kPly, "t_mu_y"), colourless); },
              throws_input_error("colour is not compared"));
}

TEST(ErrorMap, IgnoresExcludedChannels) {
  ScoreOptions options = make_map_options();
  options.channels = Channels::kGeometryOnly;
  const auto rows =
      parse_ply_rows(score_pair(set_colour_black(remove_top(get_reference(), 0.2)), options));
  EXPECT_EQ(get_mean_and_max_in_band(rows, 0, 0.6F).second, 0);
  EXPECT_EQ(get_mean_and_max_in_band(rows, 0.9F, 1).first, 1);
}

TEST(ErrorMap, IsTheSameWithSamplingAndOnOneThread) {
  const Cloud distorted = add_outliers(compress(get_reference(), 3), 100);
  WorkerPool pool(1);
  for (const Format format : {Format::kPly, Format::kPng, Format::kHtml}) {
    ScoreOptions sampled = make_map_options(format);
    sampled.parameters = {{"sample", "1000"}};
    EXPECT_TRUE(score_pair(distorted, make_map_options(format)).error_map ==
                score_pair(distorted, sampled, get_reference(), Workers(pool)).error_map);
  }
}

struct DecodedImage {
  unsigned width, height;
  std::vector<std::array<std::uint8_t, 3>> pixels;

  // The number of pixels with the colour of the worst value, in a region given as fractions of the
  // image.
  int count_worst_pixels(double left, double right, double top, double bottom) const {
    int count = 0;
    for (auto y = unsigned(top * height); y < bottom * height; ++y) {
      for (auto x = unsigned(left * width); x < right * width; ++x) {
        const auto [red, green, blue] = pixels[y * width + x];
        count += red > 170 && green > 0.93 * red && blue < 0.65 * red;
      }
    }
    return count;
  }
};

DecodedImage decode_png(const std::string& file) {
  png_image png{};
  png.version = PNG_IMAGE_VERSION;
  EXPECT_TRUE(png_image_begin_read_from_memory(&png, file.data(), file.size()));
  png.format = PNG_FORMAT_RGB;
  DecodedImage image{png.width, png.height, {}};
  image.pixels.resize(png.width * png.height);
  EXPECT_TRUE(png_image_finish_read(&png, nullptr, image.pixels.data(), 0, nullptr));
  return image;
}

DecodedImage render_png(Cloud distorted, Cloud reference) {
  return decode_png(
      score_pair(std::move(distorted), make_map_options(Format::kPng), std::move(reference))
          .error_map);
}

TEST(ErrorMap, PngHighlightsTheMissingRegionInTheThirdPanel) {
  const Cloud grey = convert_to_greyscale(get_reference());
  const Cloud headless = remove_top(grey, 0.1);
  // As it is, and in a file that has z up.
  for (const float degrees : {0.F, 90.F}) {
    const DecodedImage image =
        render_png(rotate(headless, {1, 0, 0}, degrees), rotate(grey, {1, 0, 0}, degrees));
    EXPECT_GT(image.count_worst_pixels(0.33, 0.5, 0, 0.13), 1000);
    EXPECT_EQ(image.count_worst_pixels(0.33, 0.5, 0.16, 0.46), 0);
    EXPECT_EQ(image.count_worst_pixels(0, 0.33, 0, 0.46), 0);
  }
}

TEST(ErrorMap, NearestSplatIsVisibleOnEveryInstructionSet) {
  constexpr Colour kRed{200, 0, 0, 0}, kBlue{0, 0, 200, 0}, kWhite{255, 255, 255, 0};
  std::vector<Point> points(21, {0, 0, -9, kBlue});
  points[17] = {0, 0, 9, kRed};
  points[18] = {1e30F, 0, 0, kBlue};
  points[20] = {10, 5, 0, kBlue};
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    error_map::DepthBuffer buffer;
    error_map::Viewport viewport(40, 30, {{}, {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}}, 1, 2, buffer);
    viewport.add_points(points, get_workers());
    error_map::Image image(40, 30, kWhite);
    viewport.shade_pixels(image, {0, 0, 40, 30},
                          [&](std::uint32_t i) { return points.at(i).colour; });
    EXPECT_EQ(image.get_pixel(20, 15), kRed);
    EXPECT_EQ(image.get_pixel(30, 10), kBlue);
    EXPECT_EQ(image.get_pixel(1, 1), kWhite);
    EXPECT_EQ(image.get_pixel(25, 15), kWhite);
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(ErrorMap, DensePointsCoverEverySample) {
  constexpr Colour kRed{200, 0, 0, 0};
  std::vector<Point> points;
  for (int x = -50; x < 50; ++x) {
    for (int y = -50; y < 50; ++y) points.push_back({0.2F * x, 0.2F * y, 0, kRed});
  }
  error_map::DepthBuffer buffer;
  error_map::Viewport viewport(40, 30, {{}, {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}}, 1, 0.17, buffer);
  viewport.add_points(points, get_workers());
  error_map::Image image(40, 30, {});
  viewport.shade_pixels(image, {0, 0, 40, 30},
                        [&](std::uint32_t i) { return points.at(i).colour; });
  for (int x = 11; x < 29; ++x) {
    for (int y = 6; y < 24; ++y) ASSERT_NEAR(image.get_pixel(x, y).r, 200, 3);
  }
  EXPECT_EQ(image.get_pixel(8, 15).r, 0);
}

TEST(ErrorMap, PngDecodesToTheSamePixels) {
  std::mt19937 random(1);
  for (const int height : {1, 32, 77}) {
    error_map::Image image(301, height, {});
    for (int i = 0; i < 200 * height; ++i) {
      image.set_pixel(i % 200, i / 200, std::bit_cast<Colour>(std::uint32_t(random())));
    }
    const DecodedImage decoded = decode_png(error_map::compress_as_png(image, get_workers()));
    ASSERT_EQ(decoded.pixels.size(), 301 * height);
    EXPECT_EQ(std::memcmp(decoded.pixels.data(), image.get_row_bytes(0), 3 * 301 * height), 0);
  }
}

TEST(ErrorMap, RendersDegenerateGeometry) {
  Cloud line;
  for (int i = 0; i < 100; ++i) line.points.push_back({float(i), 0, 0, {}});
  Cloud with_outlier = line;
  with_outlier.points.push_back({3e38F, -3e38F, 3e38F, {}});
  for (const Cloud& reference : {line, with_outlier}) {
    const std::string page =
        score_pair(with_outlier, make_map_options(Format::kHtml), reference).error_map;
    EXPECT_THAT(page.substr(0, page.find("<script>")),
                testing::Not(testing::ContainsRegex("[\" -](nan|inf)[\" ]")));
    EXPECT_GT(render_png(transform(line, 1, {0, 1e6, 0}), reference)
                  .count_worst_pixels(0.33, 0.5, 0, 0.4),
              200);
  }
}

}  // namespace
}  // namespace pcqa
