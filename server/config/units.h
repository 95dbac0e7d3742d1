#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>

#include "server/clock.h"

namespace pcqa::server {

inline constexpr std::uint64_t kMiB = std::uint64_t{1} << 20;

// Returns text such as "120 MiB" or "2 GiB", rounded up to an integer number of MiB.
inline std::string format_size(std::uint64_t bytes) {
  const std::uint64_t mebibytes = (bytes + kMiB - 1) / kMiB;
  return mebibytes > 0 && mebibytes % 1024 == 0 ? fmt::format("{} GiB", mebibytes / 1024)
                                                : fmt::format("{} MiB", mebibytes);
}

// Returns text such as "30 s".
inline std::string format_duration(Duration duration) {
  return fmt::format("{:g} s", Seconds(duration).count());
}

}  // namespace pcqa::server
