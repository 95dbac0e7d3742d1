#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/io/decode.h"
#include "core/search/backend.h"
#include "server/clock.h"

namespace pcqa::server {

inline constexpr std::string_view kVersion = PCQA_VERSION;
inline constexpr std::string_view kOff = "off";
inline constexpr std::string_view kDefaultMetricsAddress = "127.0.0.1:9464";

// Paths are empty where the feature is off.
struct SecuritySettings {
  std::string tls_cert;
  std::string tls_key;
  std::string tls_client_ca;
  std::string token_file;
  bool allow_insecure = false;
};

// One member for each flag. `pcqa-server --help` explains them.
struct Settings {
  std::string listen;
  std::optional<std::string> metrics_listen;
  std::string health_listen;
  int threads = 0;
  std::uint64_t memory_budget = 0;
  std::string search;
  std::string device;
  std::string instruction_set;
  std::string models;
  InputLimits limits;
  int max_calls = 0;
  std::optional<Duration> compute_timeout;  // Absent for "auto"; Duration::max() for "off".
  Duration stall_timeout{};
  Duration idle_timeout{};
  Duration yield_after{};
  SecuritySettings security;
  Duration max_connection_age{};
  Duration drain_delay{};
  Duration drain_timeout{};
  std::string log_level;
  std::string log_format;
  std::optional<int> parent_fd;

  SearchBackend get_search_backend() const {
    return search == "pcl" ? SearchBackend::kPcl : SearchBackend::kSimd;
  }
};

// Reads the flags and their environment variables. Returns nothing after printing the help or the
// version. Throws std::runtime_error.
std::optional<Settings> read_settings(int argc, const char* const* argv);

}  // namespace pcqa::server
