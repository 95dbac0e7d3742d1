#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "core/metrics/compute_backend.h"
#include "server/config/settings.h"

namespace pcqa::server {

inline constexpr int kDeviceErrorStatus = 1;
inline constexpr int kStartupErrorStatus = 2;

// Like open_compute_backend.
using BackendFactory = std::function<std::shared_ptr<ComputeBackend>(std::string_view device)>;

// Serves until a stop signal or a device error, and returns the exit status. Throws a start-up
// error.
int run_server(Settings settings, const BackendFactory& open_backend);

}  // namespace pcqa::server
