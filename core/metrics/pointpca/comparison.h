#pragma once

#include "core/metrics/pointpca/descriptor_table.h"
#include "core/metrics/pooling.h"

namespace pcqa::pointpca {

using PredictorSums = PartialMeans<kPredictors.size()>;

// Compares the features of each point of a source tile with those of its nearest target point.
// Both tables' layouts must contain `compared`.
PredictorSums compare_features(const DescriptorTable& source, const DescriptorTable& target,
                               RowLayout compared, const Correspondences& matches);

}  // namespace pcqa::pointpca
