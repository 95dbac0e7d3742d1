#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <numbers>
#include <vector>

#include "core/error_map/colour_scale.h"
#include "core/error_map/png_encoder.h"
#include "core/error_map/scene.h"
#include "core/error_map/text_renderer.h"
#include "core/error_map/viewport.h"

namespace pcqa::error_map {
namespace {

struct ViewDirection {
  std::string_view name;
  double azimuth, elevation;  // In degrees.
};

constexpr int kDirectionCount = 4;
using ViewDirections = std::array<ViewDirection, kDirectionCount>;

// The tilted views also show the top, the underside and horizontal planes.
constexpr ViewDirections kObjectDirections{{{"Front", 0, 0},
                                            {"Back", 180, 0},
                                            {"Side, from above", 70, 30},
                                            {"Other side, from below", -110, -20}}};
constexpr ViewDirections kTerrainDirections{{{"Top", 0, 90},
                                             {"Front, from above", 0, 35},
                                             {"Back, from above", 180, 35},
                                             {"Side, from above", 90, 35}}};

enum PanelKind { kReference, kDistorted, kMap, kPanelsPerCard };
constexpr int kViewportCount = 2 * kDirectionCount;  // One for each direction and cloud.

// The image is two by two cards, one for each direction, above a legend. Sizes in pixels:
constexpr int kPanelWidth = 300;
constexpr int kMinPanelHeight = 160;
constexpr int kMaxPanelHeight = 440;
constexpr int kGap = 12;
constexpr int kCaptionHeight = 32;
constexpr int kLegendHeight = 64;
constexpr int kCardWidth = kPanelsPerCard * kPanelWidth;
constexpr int kImageWidth = 2 * kCardWidth + 3 * kGap;

constexpr int get_card_height(int panel_height) { return panel_height + 2 * kCaptionHeight; }
constexpr int get_image_height(int panel_height) {
  return 2 * (get_card_height(panel_height) + kGap) + kGap + kLegendHeight;
}

// In point spacings: just enough to close a surface.
constexpr double kSplatRadius = 0.85;

constexpr Colour kPageColour{14, 16, 21, 0};
constexpr Colour kCardColour{27, 30, 38, 0};
constexpr Colour kPrimaryTextColour{232, 235, 240, 0};
constexpr Colour kSecondaryTextColour{150, 157, 172, 0};
constexpr Colour kUncolouredPointColour{190, 186, 178, 0};  // For a cloud without colour.

Camera make_camera(const ViewDirection& direction, const Camera& front_camera) {
  const double azimuth = direction.azimuth * std::numbers::pi / 180;
  const double elevation = direction.elevation * std::numbers::pi / 180;
  const auto& [right, up, front] = front_camera.axes;
  const Vec3d horizontal = std::sin(azimuth) * right + std::cos(azimuth) * front;
  return {front_camera.target,
          {std::cos(azimuth) * right - std::sin(azimuth) * front,
           std::cos(elevation) * up - std::sin(elevation) * horizontal,
           std::sin(elevation) * up + std::cos(elevation) * horizontal}};
}

// The cameras, and one scale at which each sees the whole reference except its far outliers.
struct Framing {
  ViewDirections directions;
  std::array<Camera, kDirectionCount> cameras;
  double pixels_per_unit;
  int panel_height;
};

Framing compute_framing(const Scene& scene) {
  const Orientation orientation =
      compute_orientation(scene.reference.points, scene.extent, scene.options.up_axis);
  Framing framing{};
  framing.directions = orientation.is_flat ? kTerrainDirections : kObjectDirections;
  double half_width = scene.extent.size / 100, half_height = half_width;
  for (std::size_t i = 0; i < kDirectionCount; ++i) {
    framing.cameras[i] = make_camera(framing.directions[i], orientation.front_camera);
    for (const Point& point : orientation.inliers) {
      const Vec3d projected = framing.cameras[i].project_point(point);
      half_width = std::max(half_width, std::abs(projected.x));
      half_height = std::max(half_height, std::abs(projected.y));
    }
  }
  constexpr double kFillFraction = 0.94;
  framing.pixels_per_unit =
      kFillFraction / 2 * std::min(kPanelWidth / half_width, kMaxPanelHeight / half_height);
  framing.panel_height =
      std::clamp(static_cast<int>(2 * half_height * framing.pixels_per_unit / kFillFraction),
                 kMinPanelHeight, kMaxPanelHeight);
  return framing;
}

Rectangle get_panel_area(int direction_index, int panel_kind, int panel_height) {
  return {kGap + direction_index % 2 * (kCardWidth + kGap) + panel_kind * kPanelWidth,
          kGap + direction_index / 2 * (get_card_height(panel_height) + kGap) + kCaptionHeight,
          kPanelWidth, panel_height};
}

void draw_cards(Image& image, const ScalarField& field, const Framing& framing) {
  const int panel_height = framing.panel_height;
  const std::string map_title = field.name == "damage" ? "Damage" : field.name;
  const std::array<std::string_view, kPanelsPerCard> titles{"Reference", "Distorted", map_title};
  for (int direction_index = 0; direction_index < kDirectionCount; ++direction_index) {
    const Rectangle first = get_panel_area(direction_index, 0, panel_height);
    image.fill_rectangle(
        {first.x, first.y - kCaptionHeight, kCardWidth, get_card_height(panel_height)},
        kCardColour);
    draw_text(image, framing.directions[direction_index].name, first.x + kGap, first.y - 9,
              {16, kSecondaryTextColour});
    for (int panel_kind = 0; panel_kind < kPanelsPerCard; ++panel_kind) {
      draw_text(image, titles[panel_kind], first.x + panel_kind * kPanelWidth + kPanelWidth / 2,
                first.y + panel_height + 20, {18, kPrimaryTextColour, 0.5F});
    }
  }
}

void draw_legend(Image& image, const ScalarField& field) {
  constexpr int kTickCount = 5;
  const Rectangle bar{kImageWidth - kCardWidth + 3 * kGap, image.height() - kLegendHeight + 4,
                      kCardWidth - 8 * kGap, 20};
  for (int x = 0; x < bar.width; ++x) {
    image.fill_rectangle({bar.x + x, bar.y, 1, bar.height},
                         get_scale_colour(x / (bar.width - 1.0)));
  }
  for (int tick = 0; tick < kTickCount; ++tick) {
    const int x = bar.x + tick * (bar.width - 1) / (kTickCount - 1);
    const double value = std::lerp(field.best, field.worst, tick / (kTickCount - 1.0));
    image.fill_rectangle({x, bar.y + bar.height, 1, 5}, kSecondaryTextColour);
    draw_text(image, fmt::format("{:.3g}", value), x, bar.y + bar.height + 24,
              {15, kPrimaryTextColour, 0.5F});
  }
  draw_text(image, fmt::format("{}: {}", field.name, field.meaning), 2 * kGap, bar.y + 17,
            {19, kPrimaryTextColour});
}

// The reference and the map show the same points except the strays, so they share a viewport.
void draw_view(Image& image, const Scene& scene, const Framing& framing, int direction_index,
               PanelKind panel_kind, DepthBuffer& buffer, const Workers& workers) {
  const MergedCloud& cloud = panel_kind == kReference ? scene.reference : scene.distorted;
  Viewport viewport(kPanelWidth, framing.panel_height, framing.cameras[direction_index],
                    framing.pixels_per_unit,
                    kSplatRadius * scene.extent.estimate_spacing(cloud.points.size()), buffer);
  viewport.add_points(cloud.points, workers);
  viewport.shade_pixels(image, get_panel_area(direction_index, panel_kind, framing.panel_height),
                        [&](std::uint32_t i) {
                          return cloud.has_colour ? cloud.points[i].colour : kUncolouredPointColour;
                        });
  if (panel_kind != kReference) return;
  viewport.add_points(scene.strays, workers);
  viewport.shade_pixels(
      image, get_panel_area(direction_index, kMap, framing.panel_height),
      [&](std::uint32_t i) { return scene.field.get_colour(scene.get_value(i)); });
}

}  // namespace

std::uint64_t estimate_png_bytes(int threads) {
  // The pixels, the compressed strips, and the file.
  constexpr std::uint64_t kImageBytes =
      std::uint64_t{10} * kImageWidth * get_image_height(kMaxPanelHeight);
  return kImageBytes + std::min(threads, kViewportCount) * Viewport::kBytesPerPixel * kPanelWidth *
                           kMaxPanelHeight;
}

std::string encode_png(const Scene& scene, const Workers& workers) {
  const Framing framing = compute_framing(scene);
  Image image(kImageWidth, get_image_height(framing.panel_height), kPageColour);
  draw_cards(image, scene.field, framing);
  draw_legend(image, scene.field);
  std::mutex mutex;
  std::vector<DepthBuffer> idle_buffers(kViewportCount);  // A stack, so used ones come first.
  workers.for_each(kViewportCount, [&](std::size_t view) {
    std::unique_lock lock(mutex);
    DepthBuffer buffer = std::move(idle_buffers.back());
    idle_buffers.pop_back();
    lock.unlock();
    draw_view(image, scene, framing, static_cast<int>(view % kDirectionCount),
              view < kDirectionCount ? kReference : kDistorted, buffer, workers);
    lock.lock();
    idle_buffers.push_back(std::move(buffer));
  });
  return compress_as_png(image, workers);
}

}  // namespace pcqa::error_map
