#pragma once

#include "core/geometry/vec3.h"

namespace pcqa {

// The transform position * scale + offset.
struct ScaleTranslation {
  double scale = 1;
  Vec3d offset{};

  // `position` is any type with the members x, y and z.
  template <typename Position = Vec3d>
  Vec3d operator()(const Position& position) const {
    return scale * Vec3d{position.x, position.y, position.z} + offset;
  }

  // Applies this transform first, and `next` to its result.
  ScaleTranslation compose_with(const ScaleTranslation& next) const {
    return {scale * next.scale, next(offset)};
  }
  ScaleTranslation invert() const { return {1 / scale, ScaleTranslation{-1 / scale}(offset)}; }

  bool operator==(const ScaleTranslation&) const = default;
};

}  // namespace pcqa
