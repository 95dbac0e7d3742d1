#pragma once

#include <chrono>

namespace pcqa::server {

using Clock = std::chrono::steady_clock;
using Duration = Clock::duration;
using Seconds = std::chrono::duration<double>;

}  // namespace pcqa::server
