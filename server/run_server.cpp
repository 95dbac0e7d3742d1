#include "server/run_server.h"

#include <cstdlib>
#include <optional>
#include <thread>

#include "core/base/page_pool.h"
#include "server/config/address.h"
#include "server/handlers/handlers.h"
#include "server/logging/log.h"
#include "server/process/parent_monitor.h"
#include "server/process/resources.h"
#include "server/process/signals.h"
#include "server/security/security_policy.h"
#include "server/transport/listener.h"

namespace pcqa::server {
namespace {

constexpr auto kHousekeepingInterval = std::chrono::seconds(1);

void log_start(const ServiceContext& service, const Listener& listener) {
  const Settings& settings = service.settings;
  log(LogLevel::kInfo, "listening",
      {{"address", listener.get_address()},
       {"metrics", service.telemetry.address()},
       {"health", listener.get_health_address()},
       {"version", std::string(kVersion)},
       {"threads", static_cast<double>(settings.threads)},
       {"device", settings.device},
       {"instruction_set", get_instruction_set()},
       {"memory_budget", format_size(settings.memory_budget)},
       {"max_calls", static_cast<double>(settings.max_calls)}});
}

bool has_device_failed(const ServiceContext& service) {
  return service.backend && !service.backend->is_healthy();
}

void log_dropped_lines(std::uint64_t& reported_count) {
  const std::uint64_t count = get_dropped_log_line_count();
  if (count == reported_count) return;
  log(LogLevel::kWarning, "log lines dropped", {{"total", static_cast<double>(count)}});
  // If the queue is still full, this report has dropped another line, which must not cause the
  // next.
  reported_count = get_dropped_log_line_count();
}

// Returns after a stop signal or a device error, when the last call has ended.
void serve_until_stopped(const ServiceContext& service, const Address& address,
                         const StopSignals& stop_signals) {
  const Settings& settings = service.settings;
  // Declared first, so that it removes the socket after the listener has drained.
  std::optional<ParentMonitor> parent;
  Listener listener(address, settings, [&](Call& call) { serve_call(service, call); });
  log_start(service, listener);
  if (settings.parent_fd) parent.emplace(*settings.parent_fd, address.socket_path());

  std::uint64_t reported_dropped_count = 0;
  while (!stop_signals.wait(kHousekeepingInterval) && !has_device_failed(service)) {
    log_dropped_lines(reported_dropped_count);
    service.tokens.reload();
    trim_heap();
    PagePool::get_global().release_unused();
  }

  // CUDA recovers only in a new process.
  if (has_device_failed(service)) log(LogLevel::kError, "device failed");
  log(LogLevel::kInfo, "draining");
  listener.set_not_ready();
  // Every call accepted during the delay would fail on the device, and use up one of its retries.
  if (!has_device_failed(service)) std::this_thread::sleep_for(settings.drain_delay);
  service.admission.start_draining();
}

}  // namespace

int run_server(Settings settings, const BackendFactory& open_backend) {
  const MemoryPlan plan(settings.memory_budget, settings.max_calls, settings.threads,
                        settings.device.starts_with("cuda"));
  settings.threads = plan.threads;
  settings.max_calls = static_cast<int>(plan.max_calls);

  const StopSignals stop_signals;
  configure_heap(settings.threads);
  PagePool::get_global().set_capacity(plan.page_pool_bytes);
  raise_file_descriptor_limit();
  configure_logging(settings.log_level, settings.log_format);
  if (!settings.instruction_set.empty()) limit_instruction_set(settings.instruction_set);

  const Address address(settings.listen);
  check_security(settings.security, address);
  TokenStore tokens(settings.security.token_file);
  ModelStore models;
  if (!settings.models.empty()) {
    for (const std::string& warning : models.load_directory(settings.models)) {
      log(LogLevel::kWarning, "model file", {{"message", warning}});
    }
  }
  AdmissionController admission(plan, settings.yield_after);
  WorkerPool pool(plan.threads, plan.spare_threads);
  const std::shared_ptr<ComputeBackend> backend = open_backend(settings.device);
  if (backend) settings.device = backend->get_device_name();
  Telemetry telemetry(settings, admission, pool, backend.get());

  const ServiceContext service{settings, models, tokens, pool, admission, telemetry, backend};
  serve_until_stopped(service, address, stop_signals);
  log(LogLevel::kInfo, "stopped");
  flush_log();
  return has_device_failed(service) ? kDeviceErrorStatus : EXIT_SUCCESS;
}

}  // namespace pcqa::server
