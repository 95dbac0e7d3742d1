#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace pcqa::server {

enum class LogLevel { kDebug, kInfo, kWarning, kError };

struct LogField {
  std::string name;
  std::variant<std::string, double> value;
};

// Sends this process's logs, and those of gRPC and protobuf, to standard error. Takes the values of
// --log-level and --log-format.
void configure_logging(const std::string& level, const std::string& format);

// Runs `action` and returns what gRPC logs on this thread meanwhile. gRPC reports some errors in no
// other way.
std::string capture_grpc_log(const std::function<void()>& action);

// Queues one line, whatever the values hold, and never blocks: if the queue is full, its oldest
// line is dropped. Empty values are left out.
void log(LogLevel level, std::string_view event, const std::vector<LogField>& fields = {});

std::uint64_t get_dropped_log_line_count();

// Waits, for at most half a second, until the queued lines are written.
void flush_log();

}  // namespace pcqa::server
