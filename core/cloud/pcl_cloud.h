#pragma once

#include <pcl/common/point_tests.h>
#include <pcl/point_cloud.h>
#include <pcl/point_types.h>

#include "core/cloud/cloud.h"

namespace pcqa {

// Copies any PCL cloud with x, y and z, and its colour and normals if the point type has them.
template <typename PclPoint>
Cloud from_pcl(const pcl::PointCloud<PclPoint>& source) {
  Cloud cloud;
  cloud.has_colour = pcl::traits::has_color_v<PclPoint>;
  cloud.points.reserve(source.size());
  for (const PclPoint& point : source) {
    if (!pcl::isXYZFinite(point)) {
      ++cloud.dropped;
      continue;
    }
    Colour colour{};
    if constexpr (pcl::traits::has_color_v<PclPoint>) colour = {point.r, point.g, point.b, 0};
    cloud.points.push_back({point.x, point.y, point.z, colour});
    if constexpr (pcl::traits::has_normal_v<PclPoint>) {
      cloud.normals.push_back({point.normal_x, point.normal_y, point.normal_z});
    }
  }
  return cloud;
}

}  // namespace pcqa
