#include "core/error_map/text_renderer.h"

#include <algorithm>
#include <cmath>
#include <vector>

#define STBTT_STATIC
#define STB_TRUETYPE_IMPLEMENTATION
#include <stb/stb_truetype.h>

#include "core/error_map/embedded_files.h"

namespace pcqa::error_map {
namespace {

const stbtt_fontinfo& get_font() {
  static const stbtt_fontinfo font = [] {
    stbtt_fontinfo info{};
    const char* file = get_embedded_file("DejaVuSans.ttf").data();
    stbtt_InitFont(&info, reinterpret_cast<const unsigned char*>(file), 0);
    return info;
  }();
  return font;
}

// In font units.
float get_advance(char character) {
  int advance = 0;
  stbtt_GetCodepointHMetrics(&get_font(), character, &advance, nullptr);
  return static_cast<float>(advance);
}

void draw_glyph(Image& image, char character, float scale, float x, int baseline, Colour colour) {
  const float shift = x - std::floor(x);
  int left = 0, top = 0, right = 0, bottom = 0;
  stbtt_GetCodepointBitmapBoxSubpixel(&get_font(), character, scale, scale, shift, 0, &left, &top,
                                      &right, &bottom);
  const Rectangle box{static_cast<int>(std::floor(x)) + left, baseline + top, right - left,
                      bottom - top};
  std::vector<unsigned char> coverage(box.width * box.height);
  stbtt_MakeCodepointBitmapSubpixel(&get_font(), coverage.data(), box.width, box.height, box.width,
                                    scale, scale, shift, 0, character);
  for (int row = std::max(box.y, 0); row < std::min(box.y + box.height, image.height()); ++row) {
    for (int column = std::max(box.x, 0); column < std::min(box.x + box.width, image.width());
         ++column) {
      const float alpha = coverage[(row - box.y) * box.width + column - box.x] / 255.F;
      image.set_pixel(column, row, blend_colours(image.get_pixel(column, row), colour, alpha));
    }
  }
}

}  // namespace

void draw_text(Image& image, std::string_view text, int x, int baseline, const TextStyle& style) {
  const float scale = stbtt_ScaleForMappingEmToPixels(&get_font(), style.font_size);
  auto cursor = static_cast<float>(x);
  for (const char character : text) cursor -= style.anchor * scale * get_advance(character);
  for (const char character : text) {
    draw_glyph(image, character, scale, cursor, baseline, style.colour);
    cursor += scale * get_advance(character);
  }
}

}  // namespace pcqa::error_map
