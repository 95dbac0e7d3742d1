#include "server/telemetry/telemetry.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>
#include <unistd.h>

#include <ctime>
#include <fstream>
#include <utility>

#include "server/config/address.h"
#include "server/logging/log.h"

namespace pcqa::server {
namespace {

using prometheus::Counter;
using prometheus::Family;
using prometheus::Histogram;
using prometheus::MetricType;

std::string get_name(RequestStatus status) {
  return std::string(kStatusNames[std::to_underlying(status)]);
}

std::string get_name(Method method) {
  return std::string(kMethodNames[std::to_underlying(method)]);
}

// A stage may be listed several times, such as "model" for each metric.
std::map<std::string, double> sum_seconds_by_stage(const RequestRecord& request) {
  std::map<std::string, double> seconds;
  const auto add = [&](const std::vector<StageTime>& stages) {
    for (const StageTime& time : stages) seconds[std::string(time.stage)] += time.elapsed.count();
  };
  add(request.stages);
  if (request.assessment) add(request.assessment->stages);
  return seconds;
}

double count_compared_points(const Assessment& assessment) {
  return assessment.reference.points + assessment.distorted.points;
}

void add_assessment_fields(const Assessment& assessment, std::vector<LogField>& fields) {
  fields.push_back({"points", count_compared_points(assessment)});
  for (const MetricResult& result : assessment.results) {
    if (result.score) fields.push_back({std::string(result.metric) + "_score", *result.score});
  }
}

void log_request(const RequestRecord& request) {
  std::vector<LogField> fields = {{"id", request.id},
                                  {"method", get_name(request.method)},
                                  {"outcome", get_name(request.status())},
                                  {"peer", request.peer},
                                  {"reference", request.reference},
                                  {"file", request.file},
                                  {"error", request.error ? request.error->what() : ""},
                                  {"seconds", Seconds(Clock::now() - request.start).count()}};
  if (request.assessment) add_assessment_fields(*request.assessment, fields);
  for (const auto& [stage, seconds] : sum_seconds_by_stage(request)) {
    fields.push_back({stage + "_seconds", seconds});
  }
  const bool is_server_error = request.status() == RequestStatus::kInternal ||
                               request.status() == RequestStatus::kDeviceError;
  log(is_server_error ? LogLevel::kError : LogLevel::kInfo, "request", fields);
}

double read_resident_bytes() {
  double mapped_pages = 0;
  double resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

// A series whose value is read at each scrape.
prometheus::MetricFamily make_sampled_family(const char* name, const char* help, double value,
                                             MetricType type = MetricType::Gauge) {
  prometheus::ClientMetric series;
  series.gauge.value = series.counter.value = value;
  return {name, help, type, {series}};
}

std::vector<prometheus::MetricFamily> collect_device_series(const ComputeBackend& backend) {
  const DeviceStatistics device = backend.get_statistics();
  return {make_sampled_family("pcqa_device_busy_seconds_total", "Duration of copies and kernels",
                              device.busy_seconds, MetricType::Counter),
          make_sampled_family("pcqa_device_errors_total", "Device and driver errors",
                              device.error_count, MetricType::Counter),
          make_sampled_family("pcqa_device_memory_reserved_bytes",
                              "Reserved by work and cached clouds", device.memory_reserved_bytes),
          make_sampled_family("pcqa_device_memory_budget_bytes", "Device memory for all calls",
                              device.memory_budget_bytes)};
}

}  // namespace

// Labels come from fixed sets only: the registry keeps every label set for ever.
class Telemetry::Metrics {
 public:
  Metrics(const Settings& settings, const AdmissionController& admission, const WorkerPool& pool,
          const ComputeBackend* backend)
      : settings_(settings), admission_(admission), pool_(pool), backend_(backend) {
    add_family(prometheus::BuildGauge(), "pcqa_build_info", "Always 1")
        .Add({{"version", std::string(kVersion)},
              {"instruction_set", get_instruction_set()},
              {"search", settings.search}})
        .Set(1);
    // A rate misses the first event of a series that did not exist before it.
    for (const std::string_view method : kMethodNames) {
      for (const std::string_view status : kStatusNames) {
        requests_.Add({{"method", std::string(method)}, {"outcome", std::string(status)}});
      }
    }
  }

  void update_series(const RequestRecord& request) {
    const std::string method = get_name(request.method);
    requests_.Add({{"method", method}, {"outcome", get_name(request.status())}}).Increment();
    if (request.error) return;
    durations_.Add({{"method", method}}, time_buckets_)
        .Observe(Seconds(Clock::now() - request.start).count());
    for (const auto& [stage, seconds] : sum_seconds_by_stage(request)) {
      if (stage != "queue") stages_.Add({{"stage", stage}}, time_buckets_).Observe(seconds);
    }
    if (request.assessment) update_series(*request.assessment);
  }

  void record_queue_time(Duration time, bool was_abandoned) {
    stages_.Add({{"stage", "queue"}}, time_buckets_).Observe(Seconds(time).count());
    if (was_abandoned) abandoned_.Increment();
  }

  std::vector<prometheus::MetricFamily> collect_series() const {
    const AdmissionLoad load = admission_.get_load();
    const double cpu_seconds = static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
    std::vector<prometheus::MetricFamily> all = registry_.Collect();
    all.insert(
        all.end(),
        {make_sampled_family("pcqa_running_requests", "Calls that hold memory and are not idle",
                             load.running),
         make_sampled_family("pcqa_queued_requests", "Calls that wait for memory", load.queued),
         make_sampled_family("pcqa_open_calls", "All calls, idle ones included", load.calls),
         make_sampled_family("pcqa_memory_reserved_bytes", "Reserved by open calls",
                             load.reserved_bytes),
         make_sampled_family("pcqa_memory_budget_bytes", "For the whole process",
                             settings_.memory_budget),
         make_sampled_family("pcqa_worker_threads", "Shared by all calls", settings_.threads),
         make_sampled_family("pcqa_worker_cpu_seconds_total", "CPU time of parallel loops",
                             Seconds(pool_.get_cpu_time()).count(), MetricType::Counter),
         make_sampled_family("process_resident_memory_bytes", "Resident memory",
                             read_resident_bytes()),
         make_sampled_family("process_cpu_seconds_total", "User and system time", cpu_seconds,
                             MetricType::Counter)});
    all.push_back(make_sampled_family("pcqa_log_dropped_lines_total",
                                      "Lines dropped from the full log queue",
                                      get_dropped_log_line_count(), MetricType::Counter));
    if (backend_ != nullptr) all.append_range(collect_device_series(*backend_));
    return all;
  }

 private:
  template <typename Kind>
  Family<Kind>& add_family(prometheus::detail::Builder<Kind> builder, const char* name,
                           const char* help) {
    return builder.Name(name).Help(help).Register(registry_);
  }

  void update_series(const Assessment& assessment) {
    points_.Increment(count_compared_points(assessment));
    for (const MetricResult& result : assessment.results) {
      if (result.score) {
        scores_.Add({{"metric", std::string(result.metric)}}, score_buckets_)
            .Observe(*result.score);
      }
      for (const Finding& finding : result.findings) {
        findings_.Add({{"kind", finding.kind}}).Increment();
      }
    }
  }

  const Settings& settings_;
  const AdmissionController& admission_;
  const WorkerPool& pool_;
  const ComputeBackend* backend_;
  const Histogram::BucketBoundaries time_buckets_ = {
      0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300};
  const Histogram::BucketBoundaries score_buckets_ = {1, 1.5, 2, 2.5, 3, 3.5, 4, 4.5, 5};
  prometheus::Registry registry_;
  Family<Counter>& requests_ =
      add_family(prometheus::BuildCounter(), "pcqa_requests_total", "Finished requests");
  Family<Histogram>& durations_ = add_family(
      prometheus::BuildHistogram(), "pcqa_request_duration_seconds", "Of successful requests");
  Family<Histogram>& stages_ = add_family(prometheus::BuildHistogram(),
                                          "pcqa_stage_duration_seconds", "Of successful requests");
  Counter& points_ =
      add_family(prometheus::BuildCounter(), "pcqa_points_total", "Points in the scored pairs")
          .Add({});
  Counter& abandoned_ = add_family(prometheus::BuildCounter(), "pcqa_queue_abandoned_total",
                                   "Score calls that were cancelled while queued")
                            .Add({});
  Family<Histogram>& scores_ =
      add_family(prometheus::BuildHistogram(), "pcqa_score", "From 1 (bad) to 5");
  Family<Counter>& findings_ =
      add_family(prometheus::BuildCounter(), "pcqa_findings_total", "Findings in results");
};

Telemetry::Telemetry(const Settings& settings, const AdmissionController& admission,
                     const WorkerPool& pool, const ComputeBackend* backend)
    : metrics_(std::make_unique<Metrics>(settings, admission, pool, backend)) {
  if (settings.metrics_listen != kOff) listen(settings);
}

Telemetry::~Telemetry() = default;

void Telemetry::listen(const Settings& settings) {
  const Address address(settings.metrics_listen.value_or(std::string(kDefaultMetricsAddress)));
  try {
    endpoint_ = std::make_unique<MetricsEndpoint>(address.text(), [this] {
      return prometheus::TextSerializer().Serialize(metrics_->collect_series());
    });
  } catch (const std::runtime_error&) {
    const std::string error = "cannot serve metrics at " + address.text();
    if (settings.metrics_listen) {
      throw std::runtime_error(error + ": it must be a free TCP port of this machine");
    }
    // A second server on one machine should not need a second flag.
    log(LogLevel::kWarning, "running without metrics", {{"error", error}});
    return;
  }
  address_ = address.format_with_port(endpoint_->get_port());
}

void Telemetry::record_queue_time(Duration time, bool was_abandoned) {
  metrics_->record_queue_time(time, was_abandoned);
}

void Telemetry::record(const RequestRecord& request) {
  log_request(request);
  metrics_->update_series(request);
}

}  // namespace pcqa::server
