#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "client/batch/job.h"

// Pairs the clouds of two directories. These functions throw client::InputError.
namespace pcqa::batch {

// Without `frame_offset`, clouds match by their names without extensions or, if no two names are
// equal, where one name is the other plus a suffix. With it, the distorted cloud's frame number is
// the reference's plus `frame_offset`. A cloud without a partner gives a job with an error.
std::vector<Job> match_directories(const CloudFile& reference, const CloudFile& distorted,
                                   std::optional<std::int64_t> frame_offset);

}  // namespace pcqa::batch
