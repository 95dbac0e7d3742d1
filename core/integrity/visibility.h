#pragma once

#include <span>

#include "core/base/workers.h"
#include "core/cloud/far_outliers.h"
#include "core/integrity/region_errors.h"
#include "core/search/cloud_index.h"

namespace pcqa::integrity {

struct VisibilityOptions {
  bool geometry;
  bool colour;
  bool has_equal_positions;  // The clouds differ in colour at most, which needs no search.
  double max_error;          // The measurement may stop once it exceeds this.
};

// The visible error: the mean squared error of a sample of points, in units of the error that is
// just noticeable. It is an upper bound on the loss of score. A value above `options.max_error` may
// be an underestimate. `known_matches`, in tree order, saves a search if it covers the whole
// reference.
double measure_visible_error(const CloudIndex& reference, const InlierExtent& inliers,
                             const CloudIndex& distorted, std::span<const PointMatch> known_matches,
                             const VisibilityOptions& options, const Workers& workers);

}  // namespace pcqa::integrity
