#pragma once

#include <memory>

#include "core/io/format_reader.h"

namespace pcqa::io {

// Headerless LiDAR scans of little-endian float32: x, y, z and reflectance, and for nuScenes the
// ring index.
std::unique_ptr<FormatReader> open_kitti_reader(const ReaderContext& context);
std::unique_ptr<FormatReader> open_nuscenes_reader(const ReaderContext& context);

}  // namespace pcqa::io
