#include "server/process/instance_id.h"

#include <fmt/core.h>

#include <atomic>
#include <cstdint>
#include <random>

namespace pcqa::server {

const std::string& get_instance_id() {
  static const std::string id = fmt::format("{:08x}", std::random_device()());
  return id;
}

std::string generate_call_id() {
  static std::atomic<std::uint64_t> calls = 0;
  return fmt::format("{}-{}", get_instance_id(), ++calls);
}

}  // namespace pcqa::server
