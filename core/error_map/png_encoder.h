#pragma once

#include <string>

#include "core/base/workers.h"
#include "core/error_map/image.h"

namespace pcqa::error_map {

// A PNG file of `image`. Unlike libpng, this compresses strips of rows in parallel.
std::string compress_as_png(const Image& image, const Workers& workers);

}  // namespace pcqa::error_map
