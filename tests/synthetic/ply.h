#pragma once

#include <string>

#include "core/cloud/cloud.h"

namespace pcqa::synthetic {

// A binary PLY file of the stored coordinates, and of the colours if there are any.
std::string to_ply(const Cloud& cloud);

}  // namespace pcqa::synthetic
