#pragma once

#include <memory>
#include <string>

#include "core/metrics/compute_backend.h"
#include "server/admission/admission_controller.h"
#include "server/config/settings.h"
#include "server/telemetry/metrics_endpoint.h"
#include "server/telemetry/request_record.h"

namespace pcqa::server {

// Logs and counts each request, and serves the counts to Prometheus. Thread-safe.
class Telemetry {
 public:
  // Throws std::runtime_error if it cannot listen at an address that the user chose.
  Telemetry(const Settings& settings, const AdmissionController& admission, const WorkerPool& pool,
            const ComputeBackend* backend);
  ~Telemetry();

  // The metrics endpoint's address, or "off".
  const std::string& address() const { return address_; }

  void record(const RequestRecord& request);

  // Records a Score call's time in the queue. It `was_abandoned` if its caller cancelled meanwhile.
  void record_queue_time(Duration time, bool was_abandoned);

 private:
  class Metrics;

  void listen(const Settings& settings);

  std::unique_ptr<Metrics> metrics_;
  std::unique_ptr<MetricsEndpoint> endpoint_;
  std::string address_{kOff};
};

}  // namespace pcqa::server
