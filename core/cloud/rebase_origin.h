#pragma once

#include "core/base/workers.h"
#include "core/cloud/cloud.h"

namespace pcqa {

// Expresses the stored coordinates relative to `origin`, and leaves the file coordinates unchanged
// up to float rounding. Throws InputError if a coordinate leaves the range of float.
void rebase_origin(Cloud& cloud, const Origin& origin, const Workers& workers);

}  // namespace pcqa
