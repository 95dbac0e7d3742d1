#include "tests/synthetic/ply.h"

namespace pcqa::synthetic {

std::string to_ply(const Cloud& cloud) {
  std::string file = "ply\nformat binary_little_endian 1.0\nelement vertex " +
                     std::to_string(cloud.points.size()) +
                     "\nproperty float x\nproperty float y\nproperty float z\n";
  if (cloud.has_colour) file += "property uchar red\nproperty uchar green\nproperty uchar blue\n";
  file += "end_header\n";
  const std::size_t row = 3 * sizeof(float) + (cloud.has_colour ? 3 : 0);
  file.reserve(file.size() + row * cloud.points.size());
  for (const Point& point : cloud.points) file.append(reinterpret_cast<const char*>(&point), row);
  return file;
}

}  // namespace pcqa::synthetic
