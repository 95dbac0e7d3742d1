#pragma once

#include "core/search/cloud_index.h"

namespace pcqa {

// Polls at the first group of each leaf of `queries`. A poll reads the clock, which is too slow for
// every group of a light kernel.
inline void check_cancelled_per_leaf(const CloudIndex& queries, const QueryGroup& group,
                                     const Workers& workers) {
  if (group.ranks.data() == queries.tree().get_ranks(*group.regions.back()).data())
    workers.check_cancelled();
}

}  // namespace pcqa
