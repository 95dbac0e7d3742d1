#include "tests/unit/support/degenerate_clouds.h"

#include <Eigen/Core>
#include <cmath>
#include <random>
#include <string_view>

namespace pcqa::test {

Cloud make_degenerate_cloud(std::size_t shape, std::size_t count, unsigned seed) {
  using Position = Eigen::Array3d;
  std::mt19937 random(seed);
  const auto sample_cube = [&] {
    std::uniform_real_distribution<double> uniform(-1, 1);
    Position position;
    for (double& value : position) value = uniform(random);
    return position;
  };
  const double size = std::sqrt(static_cast<double>(count));
  const auto sample_shell = [&]() -> Position {
    return sample_cube().matrix().normalized() * size / 3;
  };

  const std::string_view name = kDegenerateShapes.at(shape);
  const auto make_position = [&](std::size_t i) -> Position {
    if (name == "voxel shell") return sample_shell().round();
    if (name == "voxel solid") return (sample_cube() * std::cbrt(count) / 2).round();
    if (name == "scaled voxels") return sample_shell().round() * 8 / 7;
    if (name == "float volume") return sample_cube() * size / 3;
    if (name == "flat plane") return (sample_cube() * Position(size, size / 2, 0)).round();
    if (name == "tilted plane") {
      const Position flat = sample_cube() * size / 2;
      return {flat.x(), flat.y(), 0.3 * flat.x() - 0.6 * flat.y()};
    }
    if (name == "line") return Position(1, 2, -2) * std::round(sample_cube().x() * count);
    if (name == "outliers") return i % 50 == 0 ? sample_cube() * 1e6 : sample_shell();
    if (name == "dense cluster") return sample_shell() * (i % 2 == 0 ? 1e-6 : 1);
    if (name == "far away") return sample_shell().round() + 40 * size;
    if (name == "very far") return sample_shell() + Position(3e6, 0, 0);
    if (name == "tiny") return sample_shell() * 1e-5;
    if (name == "underflowing") return sample_shell() * 1e-23;
    return sample_shell() * (i % 3 == 0 ? 1e35 : 1);
  };

  Cloud cloud;
  cloud.has_colour = true;
  const auto sample_channel = [&] { return static_cast<std::uint8_t>(random()); };
  for (std::size_t i = 0; i < count; ++i) {
    const Eigen::Array3f p = make_position(i).cast<float>();
    cloud.points.push_back(
        {p.x(), p.y(), p.z(), {sample_channel(), sample_channel(), sample_channel(), 0}});
  }
  return cloud;
}

}  // namespace pcqa::test
