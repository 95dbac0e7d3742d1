#include "core/error_map/viewer/html_writer.h"

#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <kainjow/mustache.hpp>

#include "core/error_map/embedded_files.h"
#include "core/error_map/image.h"
#include "core/error_map/orientation.h"
#include "core/error_map/viewer/point_batches.h"
#include "core/error_map/viewer/worst_regions.h"
#include "core/geometry/aabb.h"

namespace pcqa::error_map {
namespace {

using TemplateObject = kainjow::mustache::object;
using TemplateList = kainjow::mustache::list;

std::string format_vector(const Vec3d& v) { return fmt::format("{} {} {}", v.x, v.y, v.z); }

// Maps the cloud's coordinates to the viewer's, in which y is up and the reference has size 1.
struct ViewerTransform {
  Camera camera;
  double size;

  Vec3d operator()(const Point& point) const {
    constexpr double kMaxCoordinate = 1000;  // Beyond the far clipping plane.
    Vec3d position = (1 / size) * camera.project_point(point);
    for (double& value : position) value = std::clamp(value, -kMaxCoordinate, kMaxCoordinate);
    return position;
  }
};

// A batch's attributes for the template, and its arrays in base 64.
struct EncodedBatch {
  TemplateObject attributes;
  std::string base64;
};

// The arrays are the 16-bit positions, the colours if any, and the levels of one field after
// another. page/point_data.js decodes them.
EncodedBatch encode_batch(const PointBatch& batch, const Scene& scene, const LevelTable& levels,
                          const ViewerTransform& transform) {
  using enum PointBatch::Source;
  const std::size_t count = batch.ranks.size();
  const bool has_colour =
      batch.source != kStrays &&
      (batch.source == kReference ? scene.reference : scene.distorted).has_colour;
  std::size_t field_count = batch.source == kReference ? 1 : 0;
  if (batch.has_all_fields) field_count = levels.columns().size();

  Aabbd box;
  for (const std::uint32_t rank : batch.ranks) box.extend(transform(batch.points[rank]));
  const double step = std::max(box.get_longest_extent(), 1e-6) / UINT16_MAX;

  // Padding to whole groups of base 64 and whole 16-bit words lets batches be concatenated.
  const std::size_t byte_count = count * (6 + (has_colour ? 3 : 0) + field_count);
  LargeArray<char> bytes((byte_count + 5) / 6 * 6, 0);
  char* const colours = bytes.data() + 6 * count;
  char* const planes = colours + (has_colour ? 3 * count : 0);
  for (std::size_t i = 0; i < count; ++i) {
    const Point& point = batch.points[batch.ranks[i]];
    const auto position =
        vec3_cast<std::uint16_t>((1 / step) * (transform(point) - box.min) + Vec3d{0.5, 0.5, 0.5});
    std::memcpy(&bytes[6 * i], &position, 6);
    if (has_colour) std::memcpy(colours + 3 * i, &point.colour, 3);
    for (std::size_t field = 0; field < field_count; ++field) {
      planes[field * count + i] =
          static_cast<char>(levels.get_level(batch.ranks[i], levels.columns()[field]));
    }
  }
  constexpr std::array kSourceNames{"reference", "distorted", "strays"};
  return {{{"source", kSourceNames[std::to_underlying(batch.source)]},
           {"count", std::to_string(count)},
           {"byte_count", std::to_string(bytes.size())},
           {"has_colour", has_colour},
           {"field_count", std::to_string(field_count)},
           {"origin", format_vector(box.min)},
           {"step", fmt::to_string(step)},
           {"spacing", fmt::to_string(batch.spacing / transform.size)},
           {"all_fields_spacing", fmt::to_string(batch.all_fields_spacing / transform.size)}},
          absl::Base64Escape({bytes.data(), bytes.size()})};
}

// The red, green and blue of each level.
std::string encode_palette(const ScalarField& field) {
  std::string bytes;
  for (int level = 0; level <= kUndefinedLevel; ++level) {
    const double value =
        std::lerp(field.best, field.worst, static_cast<double>(level) / kWorstLevel);
    const Colour colour = field.get_colour(level == kUndefinedLevel ? NAN : value);
    bytes.append_range(std::array{colour.r, colour.g, colour.b});
  }
  return absl::Base64Escape(bytes);
}

TemplateList describe_fields(const LevelTable& levels) {
  TemplateList fields;
  for (const LevelTable::Column& column : levels.columns()) {
    fields.emplace_back(TemplateObject{{"name", column.field.name},
                                       {"meaning", column.field.meaning},
                                       {"best", fmt::to_string(column.field.best)},
                                       {"worst", fmt::to_string(column.field.worst)},
                                       {"stray_level", std::to_string(column.stray_level)}});
  }
  return fields;
}

TemplateObject describe_cloud(const std::string& path, const MergedCloud& cloud) {
  return {{"name", path.substr(path.rfind('/') + 1)},
          {"point_count", std::to_string(cloud.points.size())}};
}

}  // namespace

std::uint64_t estimate_html_bytes(std::uint64_t reference_points, std::uint64_t distorted_points) {
  // The error grid, the batches' ranks and arrays, their base 64, and the page.
  constexpr std::uint64_t kFixedBytes = 80'000'000;
  // One cloud's partition, and the subsets or distances that are selected from it.
  constexpr std::uint64_t kSelectionBytesPerPoint = 1 + 5 * sizeof(std::uint32_t);
  return kFixedBytes + reference_points * LevelTable::get_row_size() +
         std::max(reference_points, distorted_points) * kSelectionBytesPerPoint;
}

std::string encode_html(const Scene& scene, const LevelTable& levels, const Workers& workers) {
  const Orientation orientation =
      compute_orientation(scene.reference.points, scene.extent, scene.options.up_axis);
  const ViewerTransform transform{orientation.front_camera, scene.extent.size};
  const std::vector<Vec3d> region_centres = find_worst_regions(scene, levels, workers);
  const std::vector<PointBatch> batches = select_point_batches(scene, region_centres, workers);
  std::vector<EncodedBatch> encoded(batches.size());
  workers.for_each(batches.size(), [&](std::size_t i) {
    encoded[i] = encode_batch(batches[i], scene, levels, transform);
  });

  TemplateList batch_list, regions, scripts;
  for (const EncodedBatch& batch : encoded) batch_list.emplace_back(batch.attributes);
  for (const Vec3d& centre : region_centres) {
    const Vec3f position = vec3_cast<float>(centre);
    regions.emplace_back(format_vector(transform({position.x, position.y, position.z, {}})));
  }
  for (const char* name : {"three.min.js", "OrbitControls.js", "point_data.js", "renderer.js",
                           "navigation.js", "main.js"}) {
    scripts.emplace_back(std::string(get_embedded_file(name)));
  }
  Aabbd box;
  for (const Point& point : orientation.inliers) box.extend(transform(point));
  const std::string markup =
      kainjow::mustache::mustache(std::string(get_embedded_file("viewer.mustache")))
          .render(TemplateObject{
              {"reference", describe_cloud(scene.options.reference_name, scene.reference)},
              {"distorted", describe_cloud(scene.options.distorted_name, scene.distorted)},
              {"fields", describe_fields(levels)},
              {"palette", encode_palette(levels.columns().front().field)},
              {"half_extents", format_vector(box.max)},
              {"is_flat", orientation.is_flat},
              {"region_radius", fmt::to_string(kRegionRadius)},
              {"regions", regions},
              {"batches", batch_list},
              {"style", std::string(get_embedded_file("viewer.css"))},
              {"scripts", scripts}});

  // The arrays go into the template's last element directly: Mustache would copy them four times.
  const std::size_t offset = markup.rfind("</script>");
  std::size_t size = markup.size();
  for (const EncodedBatch& batch : encoded) size += batch.base64.size();
  std::string page;
  page.reserve(size);
  page.append(markup, 0, offset);
  for (const EncodedBatch& batch : encoded) page += batch.base64;
  page.append(markup, offset);
  return page;
}

}  // namespace pcqa::error_map
