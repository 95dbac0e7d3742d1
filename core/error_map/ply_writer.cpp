#include <fmt/format.h>

#include <bit>
#include <cstring>

#include "core/error_map/scene.h"

namespace pcqa::error_map {
namespace {

static_assert(std::endian::native == std::endian::little);

// MeshLab reads a property named "quality", and CloudCompare those that begin with "scalar_".
std::string format_ply_header(const Scene& scene, std::string_view coordinate_type) {
  return fmt::format(
      "ply\n"
      "format binary_little_endian 1.0\n"
      "comment pcqa error map, version 1: {0}, coloured from {1:g} (best) to {2:g} (worst)\n"
      "element vertex {3}\n"
      "property {4} x\nproperty {4} y\nproperty {4} z\n"
      "property uchar red\nproperty uchar green\nproperty uchar blue\n"
      "property float quality\n"
      "property float scalar_{0}\n"
      "property uchar scalar_stray\n"
      "end_header\n",
      scene.field.name, scene.field.best, scene.field.worst, scene.size(), coordinate_type);
}

template <typename... Fields>
char* write_fields(char* out, Fields... fields) {
  ((std::memcpy(out, &fields, sizeof(fields)), out += sizeof(fields)), ...);
  return out;
}

template <typename Coordinate>
std::string encode_ply_as(const Scene& scene, std::string_view type_name, const Workers& workers) {
  constexpr std::size_t kRowBytes = kPlyPointBytes - 3 * (sizeof(double) - sizeof(Coordinate));
  constexpr std::size_t kRowStep = 1UZ << 16;
  std::string file = format_ply_header(scene, type_name);
  file.reserve(file.size() + scene.size() * kRowBytes);
  const std::size_t body = file.size();
  for (std::size_t rows = 0; rows < scene.size(); rows += kRowStep) {
    workers.check_cancelled();  // Zeroing a gigabyte at once would delay cancellation.
    file.resize(body + std::min(rows + kRowStep, scene.size()) * kRowBytes);
  }
  const Origin& origin = scene.reference.origin;
  workers.for_each_range(scene.size(), kRowStep, [&](std::size_t begin, std::size_t end) {
    char* out = &file[body + begin * kRowBytes];
    for (std::size_t i = begin; i < end; ++i) {
      const Point& point = scene.get_point(i);
      const float value = scene.get_value(i);
      const Colour colour = scene.field.get_colour(value);
      out = write_fields(out, static_cast<Coordinate>(point.x + origin[0]),
                         static_cast<Coordinate>(point.y + origin[1]),
                         static_cast<Coordinate>(point.z + origin[2]), colour.r, colour.g, colour.b,
                         value, value, scene.is_stray(i));
    }
  });
  return file;
}

}  // namespace

std::string encode_ply(const Scene& scene, const Workers& workers) {
  return scene.reference.origin == Origin{} ? encode_ply_as<float>(scene, "float", workers)
                                            : encode_ply_as<double>(scene, "double", workers);
}

}  // namespace pcqa::error_map
