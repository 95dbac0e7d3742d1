#include "core/metrics/colour_space.h"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "core/base/error.h"
#include "core/cloud/colour.h"

namespace pcqa {
namespace {

Vec3f convert_to_rgb(Colour c) {
  return {static_cast<float>(c.r), static_cast<float>(c.g), static_cast<float>(c.b)};
}

Vec3f convert_to_ycbcr(Colour c) { return convert_to_rgb(to_ycbcr(c)); }

Vec3f convert_to_gaussian(Colour c) {
  const auto apply_row = [&](int red, int green, int blue) {
    return static_cast<float>(red * c.r + green * c.g + blue * c.b) / 100;
  };
  return {apply_row(6, 63, 27), apply_row(30, 4, -35), apply_row(34, -60, 17)};
}

double linearize_srgb(std::uint8_t level) {
  static const auto table = [] {
    std::array<double, 256> all{};
    for (std::size_t i = 0; i < all.size(); ++i) {
      const double v = static_cast<double>(i) / 255;
      all[i] = v <= 0.04045 ? v / 12.92 : std::pow((v + 0.055) / 1.055, 2.4);
    }
    return all;
  }();
  return table[level];
}

Vec3f convert_to_cielab(Colour c) {
  const double r = linearize_srgb(c.r);
  const double g = linearize_srgb(c.g);
  const double b = linearize_srgb(c.b);
  // One row of sRGB's matrix, over its sum, which is D65 white. Differences keep grey exactly grey.
  const auto compute_response = [&](double red, double green, double blue) {
    constexpr double kKnee = 6.0 / 29;
    const double t = g + (red * (r - g) + blue * (b - g)) / (red + green + blue);
    return t > kKnee * kKnee * kKnee ? std::cbrt(t) : t / (3 * kKnee * kKnee) + 4.0 / 29;
  };
  const double x = compute_response(0.4124564, 0.3575761, 0.1804375);
  const double y = compute_response(0.2126729, 0.7151522, 0.0721750);
  const double z = compute_response(0.0193339, 0.1191920, 0.9503041);
  return {static_cast<float>(116 * (y - 4.0 / 29)), static_cast<float>(500 * (x - y)),
          static_cast<float>(200 * (y - z))};
}

constexpr auto kColourSpaces =
    std::to_array<ColourSpace>({{"rgb", convert_to_rgb, true},
                                {"ycbcr", convert_to_ycbcr, true},
                                {"cielab", convert_to_cielab, false},
                                {"gaussian", convert_to_gaussian, false}});

}  // namespace

const ColourSpace& get_colour_space(const std::string& name) {
  std::vector<std::string_view> known;
  for (const ColourSpace& space : kColourSpaces) {
    if (name.size() == space.name.size() &&
        strncasecmp(name.data(), space.name.data(), name.size()) == 0) {
      return space;
    }
    known.push_back(space.name);
  }
  throw InputError(
      fmt::format("colour_space must be one of {}, not {:?}", fmt::join(known, ", "), name));
}

LargeArray<Point> convert_colours(const CloudIndex& cloud, const ColourSpace& space,
                                  const Workers& workers) {
  const std::span<const Point> points = cloud.points();
  LargeArray<Point> colours(points.size() + kMaxLanes);
  std::fill_n(&colours[points.size()], kMaxLanes, Point{});
  workers.for_each_range(points.size(), 1 << 15, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      const Vec3f channels = space.convert_rgb(points[cloud.tree().ranks[i]].colour);
      colours[i] = {channels[0], channels[1], channels[2], {}};
    }
  });
  return colours;
}

}  // namespace pcqa
