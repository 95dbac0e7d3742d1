#include "server/logging/log.h"

#include <google/protobuf/stubs/logging.h>
#include <grpc/support/log.h>
#include <spdlog/async.h>
#include <spdlog/details/null_mutex.h>
#include <spdlog/sinks/base_sink.h>
#include <unistd.h>
#include <utf8.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cmath>
#include <iterator>
#include <optional>
#include <sstream>
#include <thread>
#include <utility>

#include "server/clock.h"
#include "server/request_error.h"

namespace pcqa::server {
namespace {

constexpr std::size_t kMaxValueBytes = 2000;
// About 0.5 MiB of usual lines, and at most 8 MiB.
constexpr std::size_t kMaxQueuedLines = 1024;
constexpr auto kFlushTimeout = std::chrono::milliseconds(500);

thread_local std::optional<std::string> captured_grpc_log;

// Writes to standard error without stdio, whose lock a blocked write would hold through exit().
class StandardErrorSink final : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
 public:
  std::atomic<std::uint64_t> written_count = 0;

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    spdlog::memory_buf_t buffer;
    formatter_->format(message, buffer);
    for (std::string_view line(buffer.data(), buffer.size()); !line.empty();) {
      const ssize_t count = TEMP_FAILURE_RETRY(write(STDERR_FILENO, line.data(), line.size()));
      if (count <= 0) break;
      line.remove_prefix(count);
    }
    ++written_count;
  }

  void flush_() override {}
};

struct LoggerState {
  std::shared_ptr<StandardErrorSink> sink = std::make_shared<StandardErrorSink>();
  std::shared_ptr<spdlog::details::thread_pool> queue =
      std::make_shared<spdlog::details::thread_pool>(kMaxQueuedLines, 1);
  std::shared_ptr<spdlog::async_logger> logger = std::make_shared<spdlog::async_logger>(
      "pcqa", sink, queue, spdlog::async_overflow_policy::overrun_oldest);
  std::atomic<std::uint64_t> submitted_count = 0;
  bool json = false;
};

// Never destroyed, because gRPC's threads may log while the process exits.
LoggerState& get_logger() {
  static LoggerState& log = *new LoggerState;
  return log;
}

// C1 controls, line separators and bidirectional controls, which terminals and viewers act on.
bool is_unicode_control(char32_t code) {
  return (code >= 0x80 && code <= 0x9f) || code == 0x61c || code == 0x200e || code == 0x200f ||
         (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

// Returns a JSON string literal.
std::string quote_value(const std::string& text) {
  const std::string line = sanitize_message(text, kMaxValueBytes);
  std::string quoted = "\"";
  for (auto position = line.begin(); position != line.end();) {
    const std::uint32_t code = utf8::next(position, line.end());
    if (is_unicode_control(code)) {
      quoted += fmt::format("\\u{:04x}", code);
      continue;
    }
    if (code == '"' || code == '\\') quoted += '\\';
    utf8::append(code, std::back_inserter(quoted));
  }
  return quoted + '"';
}

void write_field(std::ostream& line, const LogField& field, bool json) {
  const auto* text = std::get_if<std::string>(&field.value);
  if (text != nullptr && text->empty()) return;
  line << (json ? ",\"" + field.name + "\":" : " " + field.name + "=");
  if (text != nullptr) {
    line << quote_value(*text);
  } else {
    line << fmt::format("{}", std::round(std::get<double>(field.value) * 1e6) / 1e6);
  }
}

}  // namespace

void configure_logging(const std::string& level, const std::string& format) {
  LoggerState& state = get_logger();
  state.json = format == "json";
  state.logger->set_level(spdlog::level::from_str(level));
  state.logger->set_pattern(
      state.json ? R"({"time":"%Y-%m-%dT%T.%eZ","level":"%l",%v})" : "%Y-%m-%dT%T.%eZ %l %v",
      spdlog::pattern_time_type::utc);
  // protobuf logs only parse errors, and each rejected message has a log line of its own.
  google::protobuf::SetLogHandler([](auto, auto, auto, const std::string& message) {
    log(LogLevel::kDebug, "protobuf", {{"message", message}});
  });
  gpr_set_log_function([](gpr_log_func_args* entry) {
    if (captured_grpc_log) {
      captured_grpc_log->append(entry->message);
      return;
    }
    const LogLevel level =
        entry->severity == GPR_LOG_SEVERITY_ERROR ? LogLevel::kWarning : LogLevel::kDebug;
    log(level, "grpc", {{"message", entry->message}});
  });
}

std::string capture_grpc_log(const std::function<void()>& action) {
  captured_grpc_log.emplace();
  action();
  return *std::exchange(captured_grpc_log, std::nullopt);
}

void log(LogLevel level, std::string_view event, const std::vector<LogField>& fields) {
  constexpr std::array kLevels = {spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                  spdlog::level::err};
  const spdlog::level::level_enum severity = kLevels[std::to_underlying(level)];
  LoggerState& state = get_logger();
  if (!state.logger->should_log(severity)) return;
  std::ostringstream line;
  line << (state.json ? fmt::format(R"("event":"{}")", event) : std::string(event));
  for (const LogField& field : fields) write_field(line, field, state.json);
  ++state.submitted_count;
  state.logger->log(severity, line.str());
}

std::uint64_t get_dropped_log_line_count() { return get_logger().queue->overrun_counter(); }

void flush_log() {
  const LoggerState& state = get_logger();
  const std::uint64_t submitted_count = state.submitted_count;
  const Clock::time_point deadline = Clock::now() + kFlushTimeout;
  while (state.sink->written_count + get_dropped_log_line_count() < submitted_count &&
         Clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
}

}  // namespace pcqa::server
