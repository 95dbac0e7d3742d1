#pragma once

#include <vector>

#include "core/cloud/deduplicate.h"

namespace pcqa::test {

// A direct transcription of the definition of PointPCA2: one point at a time, in double.
std::vector<double> compute_reference_pointpca2(const MergedCloud& reference,
                                                const MergedCloud& distorted, int k);

}  // namespace pcqa::test
