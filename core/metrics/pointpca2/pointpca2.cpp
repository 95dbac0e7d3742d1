#include "core/metrics/pointpca2/pointpca2.h"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <optional>
#include <utility>

#include "core/metrics/parameters.h"
#include "core/metrics/pointpca2/kernel.h"
#include "core/search/uniform_sample.h"

namespace pcqa {
namespace {

// Computes the pooled predictors on the CPU, for one reference.
class CpuEvaluator {
 public:
  // Returns the predictors of each input, from one pass over the reference.
  std::vector<std::vector<double>> evaluate(std::span<const MetricInput> inputs, std::size_t k,
                                            const CloudIndex* sample, const Workers& workers) {
    const MetricInput& input = inputs.front();
    const CloudIndex& reference = input.reference.get_index(workers);
    std::vector<const CloudIndex*> distorted;
    for (const MetricInput& each : inputs) distorted.push_back(&each.distorted.get_index(workers));
    const CloudIndex& queries = sample != nullptr ? *sample : reference;
    const std::shared_ptr<NeighbourCache> cache =
        update_cache(queries, k, input.cache_budget_bytes);
    const pointpca2::KernelArguments arguments{
        .queries = queries,
        .reference = reference,
        .distorted = distorted,
        .k = k,
        .channels = input.channels,
        .observer = input.observer,
        .pooled_bounds = input.reference.get_inlier_extent(workers).bounds,
        .cache = cache.get(),
        .workers = workers,
    };
    return pointpca2::measure_clouds(arguments);
  }

  // Thread-safe. An evaluation in progress keeps the cache until it returns.
  void release_cache() {
    const std::scoped_lock lock(mutex_);
    cache_.reset();
  }

 private:
  // Returns null if `budget_bytes` is 0.
  std::shared_ptr<NeighbourCache> update_cache(const CloudIndex& queries, std::size_t k,
                                               std::uint64_t budget_bytes) {
    const std::scoped_lock lock(mutex_);
    if (cache_ && (!cache_->is_valid_for(queries) || cache_->capacity_bytes() > budget_bytes)) {
      cache_.reset();
    }
    if (!cache_ && budget_bytes > 0)
      cache_ = std::make_shared<NeighbourCache>(queries, k, budget_bytes);
    return cache_;
  }

  std::mutex mutex_;
  std::shared_ptr<NeighbourCache> cache_;  // The reference's neighbour lists.
};

class PointPca2 final : public Metric {
 public:
  PointPca2(const Parameters& parameters, PointPca2Evaluator evaluate)
      : evaluate_(std::move(evaluate)),
        k_(parse_integer_parameter(parameters, "k", 3, kMaxNeighbours)),
        sample_size_(parameters.at("sample").empty()
                         ? 0
                         : parse_integer_parameter(parameters, "sample", 1, UINT32_MAX)) {}

  std::size_t get_min_point_count() const override { return k_; }

  std::uint64_t estimate_memory_bytes(std::uint64_t reference_points,
                                      std::uint64_t /*distorted_points*/) const override {
    const std::uint64_t sampled = std::min<std::uint64_t>(sample_size_, reference_points);
    // Tiles have hundreds of points, on average.
    return (reference_points / 256 + 64) * sizeof(pointpca2::TileMeans) +
           CloudIndex::estimate_resident_bytes(sampled, false, SearchBackend::kSimd) +
           CloudIndex::estimate_build_bytes(sampled, false);
  }

  std::uint64_t estimate_cache_bytes(std::uint64_t reference_points) const override {
    if (evaluate_) return 0;
    return NeighbourCache::estimate_max_bytes(
        sample_size_ > 0 ? std::min<std::uint64_t>(sample_size_, reference_points)
                         : reference_points,
        k_);
  }

  void release_cache() override { cpu_evaluator_.release_cache(); }

  Measurement measure(const MetricInput& input, const Workers& workers) override {
    return std::move(measure_together({&input, 1}, workers).front());
  }

  bool can_measure_together() const override { return !evaluate_; }

  std::vector<Measurement> measure_together(std::span<const MetricInput> inputs,
                                            const Workers& workers) override {
    const MetricInput& input = inputs.front();
    const std::size_t point_count = input.reference.cloud().points.size();
    // An observer must receive every point.
    const bool sampled = sample_size_ > 0 && sample_size_ < point_count && !input.observer;
    if (sampled && !sample_) {
      sample_.emplace(sample_uniformly(input.reference.get_index(workers), sample_size_, workers));
    }

    Measurement measurement{{}, {{"k", std::to_string(k_)}}, {}};
    if (sampled) {
      measurement.parameters["sample"] = std::to_string(sample_size_);
      measurement.findings.push_back(
          {"sampled", fmt::format("estimated from {} of the reference's {} points", sample_size_,
                                  point_count)});
    }
    std::vector measurements(inputs.size(), measurement);
    const CloudIndex* const sample = sampled ? &*sample_ : nullptr;
    if (evaluate_) {
      for (std::size_t i = 0; i < inputs.size(); ++i)
        measurements[i].values = evaluate_(inputs[i], k_, sample, workers);
    } else {
      const auto values = cpu_evaluator_.evaluate(inputs, k_, sample, workers);
      for (std::size_t i = 0; i < inputs.size(); ++i) measurements[i].values = values[i];
    }
    return measurements;
  }

 private:
  const PointPca2Evaluator evaluate_;  // Empty on the CPU.
  CpuEvaluator cpu_evaluator_;
  const std::size_t k_;
  const std::size_t sample_size_;  // 0 for all points.
  std::optional<CloudIndex> sample_;
};

constexpr auto kPointPca2Parameters = std::to_array<ParameterInfo>({
    {"k", "points in each neighbourhood", "81"},
    {"sample", "estimate from this many evenly spread points of the reference, not all", "", false},
});

constexpr auto kPointPca2FindingKinds = std::to_array<std::string_view>({"sampled"});

}  // namespace

std::unique_ptr<Metric> create_pointpca2(const Parameters& parameters,
                                         PointPca2Evaluator evaluate) {
  return std::make_unique<PointPca2>(parameters, std::move(evaluate));
}

constinit const MetricInfo kPointPca2{
    .name = "pointpca2",
    .label = "PointPCA2",
    .summary =
        "compares the shape and colour of each reference point's neighbourhood in both clouds",
    .predictors = pointpca2::kPredictors,
    .parameters = kPointPca2Parameters,
    .perceptual = true,
    .finding_kinds = kPointPca2FindingKinds,
    .create = [](const Parameters& parameters) { return create_pointpca2(parameters, nullptr); },
};

}  // namespace pcqa
