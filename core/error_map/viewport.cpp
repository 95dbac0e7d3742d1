#include "core/error_map/viewport.h"

#include <algorithm>

namespace pcqa::error_map {
namespace {

// Splat radii in samples. The minimum always covers one sample.
constexpr double kMinSplatRadius = 0.71;
constexpr double kMaxSplatRadius = 12;
// Below this radius, several points fall on each sample.
constexpr double kDenseSplatRadius = 0.45;

}  // namespace

Viewport::Viewport(int width, int height, const Camera& camera, double pixels_per_unit,
                   double radius, DepthBuffer& buffer)
    : buffer_(buffer) {
  buffer_.assign(std::size_t{kSupersampling} * width * kSupersampling * height, 0);
  const double scale = pixels_per_unit * kSupersampling;
  const auto& [right, up, towards] = camera.axes;
  projection_ = {vec3_cast<float>(camera.target),
                 {vec3_cast<float>(scale * right), vec3_cast<float>(-scale * up),
                  vec3_cast<float>(scale * towards)},
                 width * kSupersampling,
                 height * kSupersampling,
                 static_cast<float>(std::clamp(radius * scale, kMinSplatRadius, kMaxSplatRadius)),
                 radius * scale < kDenseSplatRadius};
}

void Viewport::add_points(std::span<const Point> points, const Workers& workers) {
  constexpr std::size_t kPointsBetweenPolls = 1UZ << 15;
  while (!points.empty()) {
    workers.check_cancelled();
    const auto batch = points.first(std::min(points.size(), kPointsBetweenPolls));
    draw_splats(batch, point_count_, projection_, buffer_);
    point_count_ += batch.size();
    points = points.subspan(batch.size());
  }
}

// Eye-dome lighting: a sample is darkened by how far its neighbours lie in front of it.
inline float Viewport::compute_shading(int column, int row) const {
  constexpr float kMaxDarkening = 0.55F;
  constexpr int kMaxSlope = 3;
  const int neighbour_offset = 3 + static_cast<int>(2 * projection_.radius);
  const int max_difference = kMaxSlope * neighbour_offset * kDepthStepsPerSample;
  const int depth = get_depth(get_sample(column, row));
  const auto get_depth_difference = [&](int x, int y) {
    return std::min(std::max(get_depth(get_sample(x, y)) - depth, 0), max_difference);
  };
  const int difference_sum =
      get_depth_difference(std::max(column - neighbour_offset, 0), row) +
      get_depth_difference(std::min(column + neighbour_offset, projection_.width - 1), row) +
      get_depth_difference(column, std::max(row - neighbour_offset, 0)) +
      get_depth_difference(column, std::min(row + neighbour_offset, projection_.height - 1));
  return 1 - kMaxDarkening * static_cast<float>(difference_sum) /
                 static_cast<float>(difference_sum + max_difference);
}

void Viewport::shade_pixels(Image& image, const Rectangle& area,
                            const std::function<Colour(std::uint32_t)>& get_colour) const {
  constexpr int kSamples = kSupersampling * kSupersampling;
  for (int x = 0; x < area.width; ++x) {
    for (int y = 0; y < area.height; ++y) {
      float red = 0, green = 0, blue = 0;
      const auto accumulate_colour = [&](Colour colour, float weight) {
        red += weight * static_cast<float>(colour.r);
        green += weight * static_cast<float>(colour.g);
        blue += weight * static_cast<float>(colour.b);
      };
      int empty_count = kSamples;
#pragma GCC unroll 4
      for (int i = 0; i < kSamples; ++i) {
        const int column = x * kSupersampling + i % kSupersampling,
                  row = y * kSupersampling + i / kSupersampling;
        if (get_sample(column, row) == 0) continue;
        accumulate_colour(get_colour(get_point_index(get_sample(column, row))),
                          compute_shading(column, row));
        --empty_count;
      }
      if (empty_count == kSamples) continue;
      accumulate_colour(image.get_pixel(area.x + x, area.y + y), static_cast<float>(empty_count));
      image.set_pixel(area.x + x, area.y + y,
                      {round_to_byte(red / kSamples), round_to_byte(green / kSamples),
                       round_to_byte(blue / kSamples), 0});
    }
  }
}

}  // namespace pcqa::error_map
