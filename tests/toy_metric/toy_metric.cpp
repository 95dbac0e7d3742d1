// A minimal metric that the client has never seen. It is also the template for adding one.
#include <array>
#include <cmath>

#include "core/metrics/metric.h"
#include "core/metrics/metric_registry.h"

namespace pcqa {
namespace {

// The relative difference between the two clouds' numbers of distinct points.
class ToyMetric final : public Metric {
 public:
  std::size_t get_min_point_count() const override { return 1; }

  std::uint64_t estimate_memory_bytes(std::uint64_t /*reference_points*/,
                                      std::uint64_t /*distorted_points*/) const override {
    return 0;
  }

  Measurement measure(const MetricInput& input, const Workers& /*workers*/) override {
    const auto reference_count = static_cast<double>(input.reference.cloud().points.size());
    const auto distorted_count = static_cast<double>(input.distorted.cloud().points.size());
    Measurement measurement;
    measurement.values = {std::abs(1 - distorted_count / reference_count)};
    return measurement;
  }
};

constexpr std::array kToyPredictors{PredictorInfo{
    .name = "toy_error",
    .meaning = "relative difference of the point counts",
    .direction = Direction::kLowerIsBetter,
    .perfect_value = 0.0,
    .label = "Toy error",
    .is_primary = true,
}};

constinit const MetricInfo kToyMetric{
    .name = "toy",
    .summary = "compares the numbers of points",
    .predictors = kToyPredictors,
    .parameters = {},
    .create = [](const Parameters& /*parameters*/) -> std::unique_ptr<Metric> {
      return std::make_unique<ToyMetric>();
    },
};

const bool kIsRegistered = (register_metric(kToyMetric), true);

}  // namespace
}  // namespace pcqa
