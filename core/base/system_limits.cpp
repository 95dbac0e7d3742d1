#include "core/base/system_limits.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <ranges>
#include <string>
#include <vector>

namespace pcqa {
namespace {

namespace fs = std::filesystem;

// A missing file, v2's "max" and v1's -1 all leave `limit` as it is.
void apply_limit(double& limit, double amount, double per = 1) {
  if (amount > 0 && per > 0) limit = std::min(limit, amount / per);
}

double read_first_number(const fs::path& file) {
  double number = 0;
  std::ifstream(file) >> number;
  return number;
}

void apply_cgroup_limits(CgroupLimits& limits, const fs::path& cgroup) {
  double quota = 0;
  double period = 0;
  std::ifstream(cgroup / "cpu.max") >> quota >> period;
  apply_limit(limits.cpus, quota, period);
  apply_limit(limits.cpus, read_first_number(cgroup / "cpu.cfs_quota_us"),
              read_first_number(cgroup / "cpu.cfs_period_us"));
  for (const char* file : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
    apply_limit(limits.memory_bytes, read_first_number(cgroup / file));
  }
}

// A container sees its own cgroup at the top of the mount, whatever `path` says.
void apply_hierarchy_limits(CgroupLimits& limits, fs::path mount, const fs::path& path) {
  apply_cgroup_limits(limits, mount);
  for (const fs::path& child : path.relative_path()) apply_cgroup_limits(limits, mount /= child);
}

}  // namespace

CgroupLimits read_cgroup_limits(const fs::path& root) {
  CgroupLimits limits;
  std::ifstream membership(root / "proc/self/cgroup");
  std::string id;
  std::string controllers;  // Empty for v2.
  std::string path;
  while (std::getline(membership, id, ':') && std::getline(membership, controllers, ':') &&
         std::getline(membership, path)) {
    const auto names =
        controllers | std::views::split(',') | std::ranges::to<std::vector<std::string>>();
    const bool is_cpu = std::ranges::contains(names, "cpu");
    if (!is_cpu && !controllers.empty() && !std::ranges::contains(names, "memory")) continue;
    apply_hierarchy_limits(limits, root / "sys/fs/cgroup" / controllers, path);
    // Some kernels list "cpuacct,cpu" for the hierarchy that is mounted under one of these names.
    if (!is_cpu) continue;
    for (const char* mount : {"cpu", "cpu,cpuacct"}) {
      apply_hierarchy_limits(limits, root / "sys/fs/cgroup" / mount, path);
    }
  }
  return limits;
}

int get_available_cpu_count() {
  std::array<cpu_set_t, 8> mask{};  // One set holds only 1,024 CPUs.
  sched_getaffinity(0, sizeof mask, mask.data());
  const double in_mask = CPU_COUNT_S(sizeof mask, mask.data());
  static const double cgroup_limit = std::ceil(read_cgroup_limits("/").cpus);
  return std::min(in_mask, cgroup_limit);
}

std::uint64_t get_available_memory() {
  const double physical = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  return std::min(physical, read_cgroup_limits("/").memory_bytes);
}

}  // namespace pcqa
