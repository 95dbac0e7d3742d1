#include "core/error_map/image.h"

#include <algorithm>

namespace pcqa::error_map {

Image::Image(int width, int height, Colour colour)
    : width_(width), height_(height), pixels_(static_cast<std::size_t>(width) * height) {
  fill_rectangle({0, 0, width, height}, colour);
}

void Image::fill_rectangle(const Rectangle& area, Colour colour) {
  for (int x = area.x; x < area.x + area.width; ++x) set_pixel(x, area.y, colour);
  const auto* first_row = &pixels_[area.y * width_ + area.x];
  for (int y = area.y + 1; y < area.y + area.height; ++y)
    std::copy_n(first_row, area.width, &pixels_[y * width_ + area.x]);
}

}  // namespace pcqa::error_map
