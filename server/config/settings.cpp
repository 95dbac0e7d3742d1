#include "server/config/settings.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/time/time.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>

#include "core/base/system_limits.h"
#include "server/config/units.h"

namespace pcqa::server {
namespace {

// The remainder is for the kernel's socket buffers and page tables, which count against a cgroup
// too.
constexpr double kDefaultMemoryFraction = 0.8;

// Upper bounds of SIZE and TIME values, low enough that their sums cannot overflow.
constexpr double kMaxSizeBytes = 0x1p56;
constexpr absl::Duration kMaxDuration = absl::Seconds(1'000'000'000);

constexpr const char* kHelpFooter = R"(Examples:
  pcqa-server --threads 8 --memory-budget 8GiB
  pcqa-server --listen 0.0.0.0:50051 --tls-cert tls.crt --tls-key tls.key --token-file token

Each flag has an environment variable: --memory-budget is PCQA_SERVER_MEMORY_BUDGET, and so on.
A SIZE is like 512MiB or 8GiB, and a TIME like 500ms, 30s or 10m.
SIGTERM finishes the admitted work and exits. A start-up error gives exit status 2.)";

// CLI::AsSizeValue accepts only integers, so it converts the unit and not the number in "1.5GiB".
std::uint64_t parse_size(const char* flag, const std::string& text) {
  double number = -1;
  const char* unit = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  std::string unit_bytes = std::string("1") + unit;
  const std::string message = "'" + text + "' is not a size such as 512MiB or 8GiB";
  try {
    const CLI::AsSizeValue convert_unit(/*kb_is_1000=*/true);
    convert_unit(unit_bytes);
  } catch (const CLI::ValidationError&) {
    throw CLI::ValidationError(flag, message);
  }
  const double bytes = number * std::stod(unit_bytes);
  if (bytes >= 0 && bytes <= kMaxSizeBytes) return bytes;
  throw CLI::ValidationError(flag, message);
}

// A number without a unit is in seconds. As in a size, case and spaces are ignored.
Duration parse_duration(const char* flag, const std::string& text) {
  const std::string normalized =
      absl::StrReplaceAll(absl::AsciiStrToLower(text), {{" ", ""}, {"min", "m"}});
  absl::Duration duration;
  if ((absl::ParseDuration(normalized, &duration) ||
       absl::ParseDuration(normalized + "s", &duration)) &&
      duration >= absl::ZeroDuration() && duration <= kMaxDuration) {
    return absl::ToChronoNanoseconds(duration);
  }
  throw CLI::ValidationError(flag, "'" + text + "' is not a time such as 500ms, 30s or 10m");
}

std::optional<Duration> parse_compute_timeout(const std::string& text) {
  if (text == "auto") return std::nullopt;
  const Duration timeout =
      text == kOff ? Duration::zero() : parse_duration("--compute-timeout", text);
  return timeout == Duration::zero() ? Duration::max() : timeout;
}

// Adds flags under one heading of the help, each with its environment variable.
class FlagGroup {
 public:
  FlagGroup(CLI::App& app, const char* heading) : app_(app), heading_(heading) {}

  template <typename Value>
  CLI::Option* add(const char* flag, const char* type, Value& value, const char* help) {
    return register_option(app_.add_option(flag, value, help)->type_name(type));
  }

  CLI::Option* add_choice(const char* flag, std::string& value,
                          const std::vector<std::string>& choices, const char* help) {
    return add(flag, CLI::detail::join(choices, "|").c_str(), value, help)
        ->check(CLI::IsMember(choices).description(""));
  }

  // An unset shell variable must not turn a protection off.
  CLI::Option* add_file(const char* flag, std::string& value, const char* help) {
    return add(flag, "FILE", value, help)->check([](const std::string& path) {
      return path.empty() ? "the path is empty" : "";
    });
  }

  CLI::Option* add_switch(const char* flag, bool& value, const char* help) {
    return register_option(app_.add_flag(flag, value, help));
  }

  CLI::Option* add_count(const char* flag, int& value, int max_value, const char* help) {
    return add(flag, "N", value, help)->check(CLI::Range(1, max_value).description(""));
  }

  CLI::Option* add_size(const char* flag, std::uint64_t& value, const char* help) {
    return add_parsed(flag, "SIZE", help,
                      [flag, &value](auto& text) { value = parse_size(flag, text); });
  }

  CLI::Option* add_duration(const char* flag, Duration& value, const char* help) {
    return add_parsed(flag, "TIME", help,
                      [flag, &value](auto& text) { value = parse_duration(flag, text); });
  }

  CLI::Option* add_parsed(const char* flag, const char* type, const char* help,
                          const std::function<void(const std::string&)>& store) {
    return register_option(app_.add_option_function<std::string>(flag, store, help))
        ->type_name(type)
        ->run_callback_for_default();
  }

 private:
  CLI::Option* register_option(CLI::Option* option) {
    const std::string name = absl::StrReplaceAll(option->get_single_name(), {{"-", "_"}});
    return option->group(heading_)->envname("PCQA_SERVER_" + absl::AsciiStrToUpper(name));
  }

  CLI::App& app_;
  const char* heading_;
};

// Leaves out each flag's variable, which the footer explains once.
class HelpFormatter : public CLI::Formatter {
  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_type_size() == 0 ? "" : " " + option->get_type_name();
  }

  std::string make_option_desc(const CLI::Option* option) const override {
    const std::string fallback = option->get_type_size() == 0 ? "" : option->get_default_str();
    return option->get_description() + (fallback.empty() ? "" : " [" + fallback + "]");
  }
};

void add_address_flags(FlagGroup flags, Settings& settings) {
  flags.add("--listen", "ADDRESS", settings.listen, "HOST:PORT or unix:PATH")
      ->default_val("127.0.0.1:50051");
  flags.add("--metrics-listen", "ADDRESS", settings.metrics_listen, "Prometheus metrics, or off")
      ->default_str(std::string(kDefaultMetricsAddress));
  flags
      .add("--health-listen", "ADDRESS", settings.health_listen, "Health checks alone, without TLS")
      ->default_val(kOff);
}

void add_scoring_flags(FlagGroup flags, Settings& settings) {
  flags.add_count("--threads", settings.threads, 4096, "Worker threads; a small budget lowers it")
      ->default_val(get_available_cpu_count());
  flags.add("--models", "DIR", settings.models, "Model files to offer beside the built-in ones");
  flags
      .add_choice("--search", settings.search, {"simd", "pcl"},
                  "The neighbour search; results are the same")
      ->default_val("simd");
  flags
      .add("--device", "cpu|cuda[:N]", settings.device,
           "Where metrics with a GPU back end run"
           " (cuda has run only under an emulator, never on a GPU)")
      ->default_val("cpu");
  flags.add("--instruction-set", "NAME", settings.instruction_set,
            "The best vector instructions to use, such as AVX2");
}

void add_limit_flags(FlagGroup flags, Settings& settings) {
  flags.add_size("--memory-budget", settings.memory_budget, "For the whole process")
      ->default_val(format_size(kDefaultMemoryFraction * get_available_memory()));
  flags.add("--max-points", "N", settings.limits.max_points, "For each cloud")
      ->check(CLI::Range(1LL, 1LL << 31).description(""))
      ->capture_default_str();
  flags.add_size("--max-bytes", settings.limits.max_bytes, "For each file, also once decompressed")
      ->default_val(format_size(settings.limits.max_bytes));
  flags.add_count("--max-calls", settings.max_calls, 65536, "Open calls; a small budget lowers it")
      ->default_val(256);
  flags
      .add_parsed(
          "--compute-timeout", "TIME|auto|off", "For each cloud; auto scales with its size",
          [&settings](auto& text) { settings.compute_timeout = parse_compute_timeout(text); })
      ->default_val("auto");
  flags.add_duration("--stall-timeout", settings.stall_timeout, "Allowed for each MiB of a file")
      ->default_val("30s");
  flags.add_duration("--idle-timeout", settings.idle_timeout, "Idle time allowed between clouds")
      ->default_val("10m");
  flags
      .add_duration("--yield-after", settings.yield_after,
                    "Queue time after which streams are preempted")
      ->default_val("10s");
}

void add_security_flags(FlagGroup flags, SecuritySettings& security) {
  auto* cert = flags.add_file("--tls-cert", security.tls_cert, "The server's certificate chain");
  flags.add_file("--tls-key", security.tls_key, "Its private key")->needs(cert);
  cert->needs("--tls-key");
  flags
      .add_file("--tls-client-ca", security.tls_client_ca,
                "Require client certificates from this CA")
      ->needs(cert);
  flags.add_file("--token-file", security.token_file, "Require one of its tokens, one per line");
  flags.add_switch("--allow-insecure", security.allow_insecure,
                   "Listen beyond loopback without TLS or authentication");
}

void add_operation_flags(FlagGroup flags, Settings& settings) {
  flags
      .add_choice("--log-level", settings.log_level, {"debug", "info", "warning", "error", "off"},
                  "The minimum level that is logged")
      ->default_val("info");
  flags
      .add_choice("--log-format", settings.log_format, {"text", "json"},
                  "Logs go to standard error")
      ->default_val("text");
  flags
      .add_duration("--max-connection-age", settings.max_connection_age,
                    "Until callers reconnect, or 0 for never")
      ->default_val("5m");
  flags
      .add_duration("--drain-delay", settings.drain_delay,
                    "After SIGTERM, take calls for this long")
      ->default_val("0s");
  flags
      .add_duration("--drain-timeout", settings.drain_timeout, "Then give admitted work this long")
      ->default_val("25s");
  flags.add("--parent-fd", "N", settings.parent_fd,
            "A socket to write to when ready; exit when it closes");
}

}  // namespace

std::optional<Settings> read_settings(int argc, const char* const* argv) {
  CLI::App app("Scores the quality of compressed point clouds, for `pcqa` and other gRPC callers.",
               "pcqa-server");
  app.formatter(std::make_shared<HelpFormatter>());
  app.footer(kHelpFooter);
  app.set_version_flag("--version", "pcqa-server " + std::string(kVersion));
  app.option_defaults()->take_last();

  Settings settings;
  add_address_flags({app, "Addresses"}, settings);
  add_scoring_flags({app, "Scoring"}, settings);
  add_limit_flags({app, "Limits"}, settings);
  add_security_flags({app, "Security (files are reread every second)"}, settings.security);
  add_operation_flags({app, "Operation"}, settings);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help_or_version) {
    app.exit(help_or_version);
    return std::nullopt;
  }
  if (std::min(settings.stall_timeout, settings.idle_timeout) == Duration::zero()) {
    throw std::runtime_error("--stall-timeout and --idle-timeout must be above 0");
  }
  return settings;
}

}  // namespace pcqa::server
