#pragma once

#include <cstdint>
#include <string>

#include "core/error_map/scene.h"
#include "core/error_map/viewer/level_table.h"

namespace pcqa::error_map {

// An upper bound on the memory of a LevelTable and of encode_html, including the file.
std::uint64_t estimate_html_bytes(std::uint64_t reference_points, std::uint64_t distorted_points);

// The interactive viewer: one page with its scripts and points, of at most 20 MB.
std::string encode_html(const Scene& scene, const LevelTable& levels, const Workers& workers);

}  // namespace pcqa::error_map
