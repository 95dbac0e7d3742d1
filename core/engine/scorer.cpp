#include "core/engine/scorer.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <ranges>
#include <utility>

#include "core/base/error.h"
#include "core/cloud/rebase_origin.h"
#include "core/engine/attach_normals.h"
#include "core/engine/cloud_statistics.h"
#include "core/engine/joint_measurement.h"
#include "core/engine/pair_evaluation.h"
#include "core/engine/time_stage.h"
#include "core/error_map/error_map.h"
#include "core/metrics/compute_backend.h"

namespace pcqa {
namespace {

Channels resolve_channels(Channels requested, const Cloud& reference, const Cloud& distorted) {
  if (requested == Channels::kGeometryOnly || (reference.has_colour && distorted.has_colour))
    return requested;
  if (reference.has_colour != distorted.has_colour) {
    throw InputError(fmt::format(
        "{}; use --geometry-only to score geometry alone",
        reference.has_colour
            ? "the distorted cloud has no colour attribute, but the reference has one"
            : "the distorted cloud has a colour attribute, but the reference has none"));
  }
  if (requested == Channels::kColourOnly) throw InputError("neither cloud has colour to compare");
  return Channels::kGeometryOnly;
}

// For one thread, which searches both clouds.
std::uint64_t estimate_pair_search_bytes(std::uint64_t points) {
  return 2 * CloudIndex::estimate_search_bytes(points);
}

}  // namespace

struct Scorer::State {
  const ScoreOptions options;
  const ModelStore& models;
  MetricPlan plan;
  std::atomic<std::uint64_t> cache_budget_bytes = 0;
  std::atomic<bool> expects_more_clouds = false;
  std::string reference_name{};
  CloudCounts reference_counts{};
  std::optional<CloudCounts> normals_counts{};
  std::unique_ptr<PreparedReference> reference{};

  bool needs_file_order() const {
    return std::ranges::any_of(
        plan, [](const PlannedMetric& planned) { return planned.metric->needs_file_order(); });
  }

  DeviceMergedCloud merge(Cloud cloud, CloudCounts& counts, const Workers& workers) const {
    counts = count_input(cloud);
    const bool keeps_file_order = needs_file_order();
    const FileOrder file_order = keeps_file_order ? FileOrder::kKeep : FileOrder::kDiscard;
    DeviceMergedCloud merged =
        options.backend && !keeps_file_order
            ? options.backend->merge_duplicates(std::move(cloud), workers)
            : DeviceMergedCloud{merge_duplicates(std::move(cloud), workers, file_order), nullptr};
    counts.duplicates = merged.cloud.duplicates;
    counts.mean_rgb = compute_mean_rgb(merged.cloud, workers);
    return merged;
  }
};

Scorer::Scorer(const ScoreOptions& options, const ModelStore& models)
    : state_(new State{options, models, plan_metrics(options, models)}) {}

Scorer::~Scorer() = default;

bool Scorer::uses_normals() const {
  return std::ranges::any_of(
      state_->plan, [](const PlannedMetric& planned) { return planned.info->uses_normals; });
}

std::uint64_t Scorer::memory_bytes(std::uint64_t reference_points, std::uint64_t distorted_points,
                                   int threads) const {
  const SearchBackend search = state_->options.search;
  const std::uint64_t larger = std::max(reference_points, distorted_points);
  // An index is finished before any search starts.
  std::uint64_t bytes =
      CloudIndex::estimate_resident_bytes(reference_points, uses_normals(), search) +
      CloudIndex::estimate_resident_bytes(distorted_points, false, search) +
      std::max(CloudIndex::estimate_build_bytes(larger, uses_normals()),
               estimate_pair_search_bytes(larger) * threads);
  // Whether the clouds have reflectance is not known yet. Sorting it needs a second copy.
  bytes += (reference_points + distorted_points + larger) * sizeof(float);
  for (const PlannedMetric& planned : state_->plan) {
    bytes += planned.metric->estimate_memory_bytes(reference_points, distorted_points);
    if (planned.provides_samples && state_->options.keep_point_samples) {
      bytes += reference_points * planned.info->predictors.size() * sizeof(float);
    }
  }
  if (has_perceptual_metric(state_->plan)) bytes += IntegrityChecker::kMemoryBytes;
  if (state_->options.align) bytes += IntegrityChecker::kMemoryBytes;
  if (state_->options.viewing_resolution > 0) {
    bytes +=
        ViewingGrid::estimate_resample_bytes(larger) +
        CloudIndex::estimate_resident_bytes(reference_points + distorted_points, false, search);
  }
  if (const auto& map = state_->options.error_map) {
    bytes += ErrorMap::memory_bytes(*map, reference_points, distorted_points, threads);
  }
  return bytes;
}

std::uint64_t Scorer::estimate_thread_bytes() {
  const auto estimate_render_bytes = [](int threads) {
    return ErrorMap::memory_bytes({ErrorMapOptions::Format::kPng, {}}, 0, 0, threads);
  };
  return std::max(estimate_pair_search_bytes(UINT64_MAX),
                  estimate_render_bytes(2) - estimate_render_bytes(1));
}

std::uint64_t Scorer::estimate_cache_bytes(std::uint64_t reference_points) const {
  std::uint64_t bytes = 0;
  for (const PlannedMetric& planned : state_->plan) {
    bytes += planned.metric->estimate_cache_bytes(reference_points);
  }
  return bytes;
}

void Scorer::expect_more_clouds() { state_->expects_more_clouds = true; }

void Scorer::set_cache_budget(std::uint64_t bytes) {
  if (bytes > 0) expect_more_clouds();
  if (state_->cache_budget_bytes.exchange(bytes) <= bytes) return;
  for (const PlannedMetric& planned : state_->plan) planned.metric->release_cache();
}

void Scorer::set_reference_name(std::string_view name) { state_->reference_name = name; }

void Scorer::set_reference(Cloud reference, const Workers& workers) {
  State& state = *state_;
  if (state.reference) throw InputError("Scorer::set_reference was called twice");
  if (!uses_normals()) reference.normals = LargeArray<Normal>();
  DeviceMergedCloud merged = state.merge(std::move(reference), state.reference_counts, workers);
  check_point_count(state.plan, merged.cloud, "reference");
  PreparedCloud prepared(std::move(merged.cloud), state.options.search);
  prepared.device_copy() = std::move(merged.device_copy);
  state.reference =
      std::make_unique<PreparedReference>(std::move(prepared), state.options, state.plan, workers);
}

void Scorer::set_reference(Cloud reference, Cloud normals, const Workers& workers) {
  state_->normals_counts = count_input(normals);
  attach_normals(reference, std::move(normals), workers);
  set_reference(std::move(reference), workers);
  // Both clouds have the same distinct positions.
  CloudCounts& counts = *state_->normals_counts;
  counts.duplicates = counts.points - get_reference().points.size();
}

const Cloud& Scorer::get_reference() const {
  if (!state_->reference) throw InputError("Scorer::set_reference must be called first");
  return state_->reference->original.cloud();
}

Assessment Scorer::score(Cloud distorted, const Workers& workers, std::string_view name) {
  return score(prepare(std::move(distorted), workers, name), workers);
}

std::shared_ptr<PendingCloud> Scorer::prepare(Cloud distorted, const Workers& workers,
                                              std::string_view name) {
  State& state = *state_;
  const Cloud& reference = get_reference();
  const Channels channels = resolve_channels(state.options.channels, reference, distorted);
  if (!state.options.align) rebase_origin(distorted, reference.origin, workers);
  distorted.normals = LargeArray<Normal>();

  Assessment assessment;
  assessment.reference = state.reference_counts;
  assessment.normals = state.normals_counts;
  auto& stages = assessment.stages;
  DeviceMergedCloud merged = time_stage("index", stages, [&] {
    return state.merge(std::move(distorted), assessment.distorted, workers);
  });
  check_point_count(state.plan, merged.cloud, "distorted cloud");
  std::optional<Finding> alignment;
  if (state.options.align) {
    alignment = time_stage("checks", stages,
                           [&] { return state.reference->aligner->align(merged.cloud, workers); });
    merged.device_copy.reset();
    // Rounding can merge more points.
    assessment.distorted.duplicates = merged.cloud.duplicates;
    check_point_count(state.plan, merged.cloud, "distorted cloud");
  }
  PreparedCloud prepared(std::move(merged.cloud), state.reference->original, workers);
  prepared.device_copy() = std::move(merged.device_copy);
  if (needs_cpu_index(state.plan) && !state.reference->resampled)
    time_stage("index", stages, [&] { return &prepared.get_index(workers); });
  return std::make_shared<PendingCloud>(std::move(prepared), std::string(name), channels,
                                        std::move(assessment), std::move(alignment));
}

bool Scorer::can_measure_together() const {
  return state_->options.viewing_resolution == 0 &&
         std::ranges::any_of(state_->plan, can_measure_jointly);
}

std::uint64_t Scorer::estimate_pending_bytes(std::uint64_t reference_points,
                                             std::uint64_t distorted_points, int threads) const {
  std::uint64_t bytes =
      CloudIndex::estimate_resident_bytes(distorted_points, false, state_->options.search) +
      distorted_points * sizeof(float) +
      CloudIndex::estimate_search_bytes(distorted_points) * threads;
  if (state_->needs_file_order()) bytes += estimate_file_order_bytes(distorted_points);
  for (const PlannedMetric& planned : state_->plan | std::views::filter(can_measure_jointly))
    bytes += planned.metric->estimate_memory_bytes(reference_points, distorted_points);
  return bytes;
}

void Scorer::measure_together(std::span<const std::shared_ptr<PendingCloud>> clouds,
                              const Workers& workers) {
  if (clouds.size() < 2) return;
  expect_more_clouds();
  if (!can_measure_together()) return;
  for (const PlannedMetric& planned : state_->plan | std::views::filter(can_measure_jointly)) {
    measure_jointly(planned, state_->reference->original, clouds, state_->cache_budget_bytes,
                    workers);
  }
}

Assessment Scorer::score(std::shared_ptr<PendingCloud> distorted, const Workers& workers) {
  State& state = *state_;
  std::optional<ErrorMapOptions> error_map = state.options.error_map;
  if (error_map) {
    error_map->reference_name = state.reference_name;
    error_map->distorted_name = distorted->name;
  }
  evaluate_pair({state.options, state.models, state.plan, *state.reference, *distorted, error_map,
                 state.cache_budget_bytes, state.expects_more_clouds.exchange(true)},
                workers);
  Assessment assessment = std::move(distorted->assessment);
  if (const std::optional<Finding>& alignment = distorted->alignment) {
    for (MetricResult& result : assessment.results) result.findings.push_back(*alignment);
  }
  distorted.reset();
  return assessment;
}

}  // namespace pcqa
