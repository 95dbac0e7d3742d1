#pragma once

#include "core/metrics/psnr/formulas.h"

namespace pcqa::psnr {

enum class Duplicates { kAverage, kFirst, kKeep };

// Which colour of a point's ties is compared with its own.
enum class ColourMatch { kMean, kNearest, kWeighted, kMin, kMax };

// pc_error's options that affect the per-point errors. See docs/psnr.md.
struct Options {
  Duplicates duplicates = Duplicates::kAverage;
  ColourMatch colour_match = ColourMatch::kMean;
  MseSpace mse_space = MseSpace::kYcbcr;
  bool averages_normals = true;
  bool estimates_normals = true;
  bool uses_pc_error_ties = false;

  bool operator==(const Options&) const = default;

  // Whether a result depends on the order of a point's ties, even without reflectance.
  bool depends_on_tie_order() const {
    return !averages_normals || duplicates == Duplicates::kKeep ||
           (colour_match != ColourMatch::kMean && colour_match != ColourMatch::kWeighted);
  }
};

}  // namespace pcqa::psnr
