#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <chrono>
#include <mutex>
#include <ranges>

#include "core/metrics/metric_registry.h"
#include "python/bindings/conversions.h"
#include "python/bindings/local_scorer.h"
#include "python/bindings/shared_resources.h"
#include "server/translation/descriptions.h"
#include "server/translation/options.h"

namespace pcqa::python {
namespace {

using namespace nb::literals;
using InputPair = std::pair<CloudInput, CloudInput>;

// Smaller pairs have too few work items to occupy many threads, and take little memory.
constexpr std::uint64_t kMaxSmallPairPoints = 1UZ << 17;

// The integers are values of the protocol's enums.
v1::ScoreOptions make_options(const std::vector<std::string>& metrics,
                              const std::vector<std::string>& models, const Parameters& parameters,
                              int channels, bool align, std::uint32_t viewing_resolution,
                              std::optional<int> error_map_format,
                              const std::string& error_map_predictor, int up_axis) {
  v1::ScoreOptions options;
  options.mutable_metrics()->Add(metrics.begin(), metrics.end());
  options.mutable_models()->Add(models.begin(), models.end());
  options.mutable_parameters()->insert(parameters.begin(), parameters.end());
  options.set_channels(static_cast<v1::Channels>(channels));
  options.set_align(align);
  options.set_viewing_resolution(viewing_resolution);
  if (error_map_format) {
    v1::ErrorMapOptions& map = *options.mutable_error_map();
    map.set_format(static_cast<v1::ErrorMapOptions::Format>(*error_map_format));
    map.set_predictor(error_map_predictor);
    map.set_up_axis(static_cast<v1::ErrorMapOptions::UpAxis>(up_axis));
  }
  return options;
}

Settings make_settings(const v1::ScoreOptions& message, int thread_count, const std::string& device,
                       const nb::bytes& model_directory, bool point_values) {
  Settings settings{translation::from_message(message), thread_count,
                    load_models(model_directory.c_str())};
  settings.options.backend = get_backend(device);
  settings.options.keep_point_samples = point_values;
  const Scorer validated(settings.options, *settings.models);
  return settings;
}

nb::dict convert_answer(LocalAnswer result) {
  nb::dict fields = to_dict(result.answer, result.error_map);
  if (result.samples.values.empty()) return fields;
  const auto predictors = get_metric(result.samples.metric).predictors;
  const std::size_t row_count = result.samples.values.size() / predictors.size();
  const nb::object columns =
      to_numpy(std::move(result.samples.values), {row_count, predictors.size()}).attr("T");
  nb::dict by_name;
  for (std::size_t i = 0; i < predictors.size(); ++i)
    by_name[nb::cast(std::string(predictors[i].name))] = columns[i];
  fields["point_values"] = by_name;
  return fields;
}

nb::list convert_answers(std::span<LocalAnswer> results) {
  nb::list answers;
  for (LocalAnswer& result : results) answers.append(convert_answer(std::move(result)));
  return answers;
}

// Scores the pairs at `indices`, whose references have one source, into the same indices of
// `results`. An invalid cloud becomes the answer's error.
void score_with_one_reference(const Settings& settings, std::span<const InputPair> pairs,
                              std::span<const std::size_t> indices, std::span<LocalAnswer> results,
                              const Workers& workers) {
  std::optional<LocalScorer> scorer;
  std::vector<ScoringJob> jobs;
  for (const std::size_t i : indices) {
    const auto& [reference, distorted] = pairs[i];
    try {
      if (!scorer) scorer.emplace(settings, reference, 0, workers);
      jobs.push_back({&reference.name(), &distorted, &results[i]});
    } catch (const InputError& error) {
      results[i] = make_error_answer(error);
    }
  }
  if (scorer) scorer->run_jobs(jobs, workers);
}

nb::list score_pairs(const Settings& settings, const std::vector<InputPair>& pairs) {
  std::vector<LocalAnswer> results(pairs.size());
  run_on_pool(settings.thread_count, [&](const Workers& workers) {
    std::vector<std::size_t> small, large;
    const bool has_many = std::ssize(pairs) >= workers.threads();
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      const auto& [reference, distorted] = pairs[i];
      const bool is_small = std::max(reference.estimate_point_count(),
                                     distorted.estimate_point_count()) <= kMaxSmallPairPoints;
      (has_many && is_small ? small : large).push_back(i);
    }
    workers.for_each(small.size(), [&](std::size_t i) {
      score_with_one_reference(settings, pairs, {&small[i], 1}, results, workers);
    });
    const auto have_same_reference = [&](std::size_t a, std::size_t b) {
      return pairs[a].first.has_same_source(pairs[b].first);
    };
    for (const auto indices : large | std::views::chunk_by(have_same_reference))
      score_with_one_reference(settings, pairs, indices, results, workers);
  });
  return convert_answers(results);
}

// A LocalScorer that several Python threads may call.
class SharedScorer {
 public:
  SharedScorer(const Settings& settings, const CloudInput& reference, std::uint64_t cache_bytes)
      : thread_count_(settings.thread_count), reference_name_(reference.name()) {
    run_on_pool(thread_count_, [&](const Workers& workers) {
      scorer_.emplace(settings, reference, cache_bytes, workers);
    });
  }

  nb::list score_clouds(const std::vector<CloudInput>& clouds) {
    std::vector<LocalAnswer> results(clouds.size());
    std::vector<ScoringJob> jobs;
    jobs.reserve(clouds.size());
    for (std::size_t i = 0; i < clouds.size(); ++i)
      jobs.push_back({&reference_name_, &clouds[i], &results[i]});
    run_on_pool(thread_count_, [&](const Workers& workers) {
      std::unique_lock lock(mutex_, std::defer_lock);
      while (!lock.try_lock_for(std::chrono::milliseconds(50))) workers.check_cancelled();
      scorer_->run_jobs(jobs, workers);
    });
    return convert_answers(results);
  }

 private:
  const int thread_count_;
  const std::string reference_name_;
  std::timed_mutex mutex_;
  std::optional<LocalScorer> scorer_;
};

nb::object describe_metrics() {
  v1::DescribeResponse response;
  translation::add_metric_descriptions(response);
  return to_dict(response)["metrics"];
}

}  // namespace

void bind_scoring(nb::module_& module) {
  nb::class_<v1::ScoreOptions>(module, "ScoreOptions")
      .def(nb::new_(&make_options), "metrics"_a, "models"_a, "parameters"_a, "channels"_a,
           "align"_a, "viewing_resolution"_a, "error_map_format"_a.none(), "error_map_predictor"_a,
           "up_axis"_a);
  nb::class_<Settings>(module, "Settings").def(nb::new_(&make_settings));
  nb::class_<SharedScorer>(module, "Scorer")
      .def(nb::init<const Settings&, const CloudInput&, std::uint64_t>())
      .def("score_clouds", &SharedScorer::score_clouds);
  module.def("score_pairs", score_pairs);
  module.def("describe_metrics", describe_metrics);
}

}  // namespace pcqa::python
