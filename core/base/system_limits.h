#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>

namespace pcqa {

// Infinite where there is no limit.
struct CgroupLimits {
  double cpus = std::numeric_limits<double>::infinity();
  double memory_bytes = std::numeric_limits<double>::infinity();
};

// The tightest limits of this process's cgroups (v1 or v2) and their parents, read from the /proc
// and /sys below `root`.
CgroupLimits read_cgroup_limits(const std::filesystem::path& root);

// What this process may use, given its CPU affinity and its cgroups. The cgroups' CPU limit is
// read once.
int get_available_cpu_count();
std::uint64_t get_available_memory();

}  // namespace pcqa
