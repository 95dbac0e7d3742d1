#include "core/cloud/rebase_origin.h"

#include <cmath>
#include <span>

#include "core/base/error.h"

namespace pcqa {

void rebase_origin(Cloud& cloud, const Origin& origin, const Workers& workers) {
  if (cloud.origin == origin) return;
  const Vec3d offset = cloud.origin - origin;
  workers.for_each_range(cloud.points.size(), 1UZ << 16, [&](std::size_t begin, std::size_t end) {
    for (Point& point : std::span(cloud.points).subspan(begin, end - begin)) {
      const auto [x, y, z] = vec3_cast<float>(vec3_cast<double>(get_position(point)) + offset);
      if (!std::isfinite(x) || !std::isfinite(y) || !std::isfinite(z)) {
        throw InputError(
            "the cloud's offset from the reference's origin exceeds the range of float32");
      }
      point = {x, y, z, point.colour};
    }
  });
  cloud.origin = origin;
}

}  // namespace pcqa
