#pragma once

#include <string>

#include "core/cloud/deduplicate.h"
#include "core/cloud/robust_extent.h"

namespace pcqa::registration {

// A fitted alignment and its uncertainty, in the reference's stored coordinates.
struct AlignmentEstimate {
  ScaleTranslation fit;  // From the distorted cloud's stored coordinates.
  RobustExtent reference;
  double residual;  // The median distance between the aligned surfaces.
};

// Returns the alignment between the two files' coordinates, with the scale rounded and the offset
// zeroed where `estimate` is within its uncertainty of that. Pipelines mostly use such values.
ScaleTranslation round_alignment(const AlignmentEstimate& estimate, const MergedCloud& reference,
                                 const MergedCloud& distorted);

// From the stored coordinates of `distorted` to those of `reference`, for an alignment between
// their files' coordinates.
ScaleTranslation to_stored_transform(const ScaleTranslation& alignment, const Cloud& reference,
                                     const Cloud& distorted);

// Such as "multiplied by 2 and then moved by (10, 0, 0)".
std::string format_alignment(const ScaleTranslation& alignment, double reference_size);

// Transforms `distorted` by `alignment`, rebases it to the reference's origin, and deduplicates it.
void apply_alignment(const ScaleTranslation& alignment, const MergedCloud& reference,
                     MergedCloud& distorted, const Workers& workers);

}  // namespace pcqa::registration
