#pragma once

#include <cstdint>
#include <span>

#include "core/base/workers.h"

namespace pcqa::psnr {

// The value that sorting would put at `index`, by a parallel radix select. No value is negative.
float select_order_statistic(std::span<const float> values, std::uint64_t index,
                             const Workers& workers);

}  // namespace pcqa::psnr
