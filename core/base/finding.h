#pragma once

#include <optional>
#include <string>

#include "core/geometry/vec3.h"

namespace pcqa {

// A sphere in the reference file's own coordinates.
struct FindingLocation {
  Vec3d centre{};
  double radius = 0;
};

// A diagnostic attached to a result.
struct Finding {
  std::string kind;  // A stable name for programs.
  std::string message;
  std::optional<FindingLocation> location{};
};

// The change that a rule, rather than the model, made to a score.
struct Adjustment {
  std::string name;
  double contribution = 0;
};

}  // namespace pcqa
