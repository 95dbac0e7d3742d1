#pragma once

#include "core/base/workers.h"
#include "core/cloud/cloud.h"

namespace pcqa {

// Gives each point of `reference` the normal that `source` has at the same position. Throws
// InputError if `source` has no normals, or lacks a position.
void attach_normals(Cloud& reference, Cloud source, const Workers& workers);

}  // namespace pcqa
