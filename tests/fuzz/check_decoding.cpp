#include "tests/fuzz/check_decoding.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/base/error.h"
#include "core/io/decode.h"
#include "core/io/sources.h"
#include "tests/fuzz/require.h"

namespace pcqa::fuzz {
namespace {

void check_cloud_invariants(const Cloud& cloud, const CloudHeader& header) {
  require(cloud.points.size() + cloud.dropped == header.points, "every point is kept or dropped");
  require(cloud.normals.size() == (header.has_normals ? cloud.points.size() : 0),
          "there is a normal for each point, or none");
  require(cloud.reflectance.size() == (header.has_reflectance ? cloud.points.size() : 0),
          "there is a reflectance for each point, or none");
  require(std::ranges::all_of(cloud.reflectance, [](float value) { return std::isfinite(value); }),
          "reflectance is finite");
  for (const Point& point : cloud.points) {
    require(std::isfinite(point.x) && std::isfinite(point.y) && std::isfinite(point.z),
            "coordinates are finite");
    require(point.colour.padding == 0, "no colour is marked as merged");
  }
}

std::optional<Cloud> try_decode(std::string_view file, std::string_view name,
                                std::size_t chunk_bytes, const std::optional<Origin>& origin) {
  static WorkerPool pool(2);
  CloudHeader header;
  // Small limits keep the runs quick, and let short files reach them.
  const DecodeOptions options{
      .limits = {.max_points = 20'000, .max_bytes = 1 << 20, .max_header_bytes = 2048},
      .origin = origin,
      .keep_normals = true,
      .on_header = [&](const CloudHeader& seen) { header = seen; },
      .on_resize = [&](const CloudHeader& seen) { header = seen; },
      .name = std::string(name)};
  try {
    MemorySource source(file, chunk_bytes);
    DecodedFile decoded = decode_file(source, options, Workers(pool));
    require(decoded.header.points == header.points, "the final point count is announced");
    check_cloud_invariants(decoded.cloud, decoded.header);
    return std::move(decoded.cloud);
  } catch (const InputError& error) {
    require_one_line(error.what());
    return std::nullopt;
  }
}

}  // namespace

int check_decoding(const std::uint8_t* data, std::size_t size,
                   std::initializer_list<std::string_view> starts, std::string_view name) {
  constexpr int kRejectFromCorpus = -1;
  const std::string_view file(reinterpret_cast<const char*>(data), size);
  if (file.empty() ||
      std::ranges::none_of(starts, [&](auto start) { return file.starts_with(start); })) {
    return kRejectFromCorpus;
  }
  const std::optional<Cloud> reference = try_decode(file, name, size, std::nullopt);
  const std::optional<Cloud> copy = try_decode(
      file, name, 1 + data[size - 1], reference ? std::optional(reference->origin) : std::nullopt);
  require(reference.has_value() == copy.has_value(), "chunks do not decide whether a file is read");
  if (reference) require(reference->points == copy->points, "a copy gives the reference's points");
  return 0;
}

}  // namespace pcqa::fuzz
