#pragma once

#include <string_view>

#include "core/error_map/image.h"

namespace pcqa::error_map {

struct TextStyle {
  float font_size;  // The em size in pixels.
  Colour colour;
  float anchor = 0;  // The fraction of the text's width that lies left of x: 0.5 centres it.
};

// Draws ASCII `text` in the embedded font, clipped to the image.
void draw_text(Image& image, std::string_view text, int x, int baseline, const TextStyle& style);

}  // namespace pcqa::error_map
