#pragma once

#include <array>
#include <functional>
#include <span>

#include "core/base/large_array.h"
#include "core/base/workers.h"
#include "core/error_map/image.h"
#include "core/error_map/orientation.h"
#include "core/error_map/splat_rasterizer.h"

namespace pcqa::error_map {

using DepthBuffer = LargeArray<DepthSample>;

// One view of a set of points, centred on the camera's target. It stores the index of the visible
// point at each sample, so one rasterization can be shaded with several colourings.
class Viewport {
 public:
  // Samples per pixel along each axis.
  static constexpr int kSupersampling = 2;
  static constexpr std::size_t kBytesPerPixel =
      sizeof(DepthSample) * kSupersampling * kSupersampling;

  // `width` and `height` are in pixels. Points become splats of `radius`, in the cloud's unit.
  // `buffer` is the depth buffer's storage. Reusing it avoids page faults.
  Viewport(int width, int height, const Camera& camera, double pixels_per_unit, double radius,
           DepthBuffer& buffer);

  // Points are indexed from 0, in the order in which they are added.
  void add_points(std::span<const Point> points, const Workers& workers);

  // Shades by depth, so that a shape of one colour remains visible. `area` has the viewport's size.
  void shade_pixels(Image& image, const Rectangle& area,
                    const std::function<Colour(std::uint32_t point_index)>& get_colour) const;

 private:
  DepthSample get_sample(int column, int row) const {
    return buffer_[column * projection_.height + row];
  }
  float compute_shading(int column, int row) const;

  SplatProjection projection_;
  DepthBuffer& buffer_;
  std::uint32_t point_count_ = 0;
};

}  // namespace pcqa::error_map
