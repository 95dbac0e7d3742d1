#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/workers.h"
#include "core/cloud/cloud.h"
#include "core/geometry/aabb.h"
#include "core/io/byte_source.h"

namespace pcqa {

struct InputLimits {
  std::uint64_t max_points = 100'000'000;
  std::uint64_t max_bytes = std::uint64_t{8} << 30;  // Before and after decompression.
  std::uint64_t max_header_bytes = std::uint64_t{1} << 20;
};

// The properties of a file that are known before its points are decoded.
struct CloudHeader {
  std::string format;        // Human-readable: "PLY, binary little-endian".
  std::uint64_t points = 0;  // In on_header, an estimate if the format declares no count.
  // In on_header and on_resize, these two are true if only the values can tell.
  bool has_colour = false;
  bool has_normals = false;
  bool has_reflectance = false;
  // Upper bound of the peak memory of decoding, including the resulting Cloud.
  std::uint64_t decode_bytes = 0;
};

struct DecodeOptions {
  InputLimits limits;
  // The reference's origin, for a distorted cloud. Without it the decoder chooses one.
  std::optional<Origin> origin;
  bool keep_normals = false;
  // Called once, on the calling thread, before memory is taken for the points. May block or throw.
  std::function<void(const CloudHeader&)> on_header;
  // Revises on_header's values for a file that does not declare its size. Called on the calling
  // thread before `points` or `decode_bytes` is exceeded, and with the final count. May throw.
  std::function<void(const CloudHeader&)> on_resize{};
  // The file name, which identifies the headerless formats: KITTI (.bin) and nuScenes (.pcd.bin).
  std::string name{};
  // Empty, or one of get_input_format_names(). It overrides `name`, but not a format's signature.
  std::string format{};
  // The bit depth, from 8 to 16, of colours that are stored in a wider type. 0 to infer it.
  int colour_bits = 0;
  // The reference's encoding, for a distorted cloud. It applies if the type and the values fit.
  std::optional<ColourEncoding> reference_colour{};
  bool keep_reflectance = true;
  bool ignore_colour = false;  // Colour is then neither validated nor stored.
  // The uncompressed file size, or 0 if unknown. It only improves the estimate for on_header.
  std::uint64_t size_hint_bytes = 0;
};

// The valid values of DecodeOptions::format.
std::vector<std::string_view> get_input_format_names();

// Reads one file to its end. Throws InputError or LimitError.
Cloud decode_cloud(ByteSource& source, const DecodeOptions& options, const Workers& workers);

struct DecodedFile {
  CloudHeader header;
  Cloud cloud;
  Aabbd bounds;  // Of the finite points, in the file's own coordinates and precision.
};

// Like decode_cloud, and also returns the header and the bounds.
DecodedFile decode_file(ByteSource& source, const DecodeOptions& options, const Workers& workers);

}  // namespace pcqa
