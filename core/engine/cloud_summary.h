#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/io/decode.h"

namespace pcqa {

// Covers the finite points, duplicates included, in the file's own coordinates.
struct CloudSummary {
  CloudHeader header;
  std::uint64_t points = 0;
  std::uint64_t dropped = 0;
  Vec3d min{};
  Vec3d max{};
  std::optional<Vec3d> mean_rgb;
  std::optional<double> colour_range;  // ColourEncoding::full_scale.
  std::optional<double> mean_reflectance;
  std::vector<Finding> findings;
  double peak = 0;  // PSNR's default, with this cloud as the reference.
};

// Decodes one file. Throws InputError or LimitError.
CloudSummary summarise_cloud(ByteSource& source, const DecodeOptions& options,
                             const Workers& workers);

}  // namespace pcqa
