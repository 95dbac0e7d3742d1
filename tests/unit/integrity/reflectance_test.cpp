#include <cmath>
#include <random>

#include "tests/synthetic/generator.h"
#include "tests/unit/integrity/checker_fixture.h"

namespace pcqa {
namespace {

using test::CheckerFixture;

// A cloud without colour, whose reflectance is a green channel.
Cloud generate_lidar_scan() {
  Cloud cloud = synthetic::generate_cloud({.points = 20'000, .voxels = false});
  cloud.has_colour = false;
  cloud.reflectance_peak = 65535;
  for (Point& point : cloud.points) cloud.reflectance.push_back(std::exchange(point.colour, {}).g);
  return cloud;
}

template <typename Function>
Cloud map_reflectance(Cloud cloud, const Function& function) {
  for (float& value : cloud.reflectance) value = function(value);
  return cloud;
}

TEST(Reflectance, ZeroedConstantRescaledOrAbsentValuesAreViolations) {
  const Cloud reference = generate_lidar_scan();
  const CheckerFixture fixture(reference);
  fixture.expect_violation(map_reflectance(reference, [](float) { return 0.F; }),
                           "wrong_reflectance: .*constant", 2);
  fixture.expect_violation(map_reflectance(reference, [](float) { return 110.F; }),
                           "wrong_reflectance: .*constant", 2);
  fixture.expect_violation(map_reflectance(reference, [](float value) { return 256 * value; }),
                           "wrong_reflectance: .*wrong on about", 2);
  Cloud stripped = reference;
  stripped.reflectance.clear();
  fixture.expect_violation(stripped, "wrong_reflectance: .*has none", 2);
  EXPECT_EQ(fixture.format_findings(stripped, Channels::kGeometryOnly), "");
}

TEST(Reflectance, CodingErrorsAndAnotherNumberTypePass) {
  const Cloud reference = generate_lidar_scan();
  const CheckerFixture fixture(reference);
  std::mt19937 random(1);
  std::normal_distribution<float> noise(0, 25);
  EXPECT_EQ(fixture.format_findings(
                map_reflectance(reference, [&](float value) { return value + noise(random); })),
            "");
  EXPECT_EQ(fixture.format_findings(map_reflectance(
                reference, [](float value) { return 48 * std::round(value / 48); })),
            "");
  Cloud fractions = map_reflectance(reference, [](float value) { return value / 255; });
  fractions.reflectance_peak = 1;
  EXPECT_EQ(fixture.format_findings(fractions), "");
}

TEST(Reflectance, AConstantInTheReferenceMayBeDropped) {
  const Cloud reference = map_reflectance(generate_lidar_scan(), [](float) { return 0.F; });
  Cloud stripped = reference;
  stripped.reflectance.clear();
  EXPECT_EQ(CheckerFixture(reference).format_findings(stripped), "");
}

}  // namespace
}  // namespace pcqa
