#include "core/engine/metric_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/base/error.h"
#include "core/error_map/scalar_field.h"
#include "core/metrics/compute_backend.h"
#include "core/metrics/metric_registry.h"

namespace pcqa {
namespace {

// Adds each name that the metric understands, in both forms, to `known_names`.
Parameters resolve_parameters(const MetricInfo& info, const Parameters& requested,
                              std::set<std::string>& known_names) {
  Parameters metric_parameters;
  for (const ParameterInfo& parameter : info.parameters) {
    const std::string name(parameter.name);
    metric_parameters[name] = parameter.default_value;
    for (const std::string& form : {name, fmt::format("{}.{}", info.name, name)}) {
      known_names.insert(form);
      if (const auto found = requested.find(form); found != requested.end())
        metric_parameters[name] = found->second;
    }
  }
  return metric_parameters;
}

void assign_model(const Model& model, MetricPlan& plan) {
  const ModelInfo& info = model.info();
  const auto planned = std::ranges::find_if(
      plan, [&](const PlannedMetric& p) { return p.info->name == info.metric; });
  if (planned == plan.end()) {
    throw InputError(fmt::format("the model {} is for the metric {}, which was not asked for",
                                 info.name, info.metric));
  }
  for (const Model* other : planned->named_models) {
    if (other != &model && other->info().channels == info.channels) {
      throw InputError(fmt::format("two models are named for {}; choose one", info.metric));
    }
  }
  planned->named_models.push_back(&model);
}

PlannedMetric plan_metric(const MetricInfo& info, const Parameters& parameters,
                          ComputeBackend* backend) {
  std::unique_ptr<Metric> metric = backend ? backend->create_metric(info, parameters) : nullptr;
  const bool runs_on_backend = metric != nullptr;
  return {&info, runs_on_backend ? std::move(metric) : info.create(parameters), runs_on_backend};
}

// Adds the metric that has per-point samples, unless the request already includes it.
void plan_samples(MetricPlan& plan, ComputeBackend* backend) {
  const MetricInfo& info = error_map::get_source_metric();
  auto source = std::ranges::find(plan, &info, &PlannedMetric::info);
  if (source == plan.end()) {
    std::set<std::string> known_names;
    source =
        plan.insert(source, plan_metric(info, resolve_parameters(info, {}, known_names), backend));
    source->is_requested = false;
  }
  source->provides_samples = true;
}

}  // namespace

MetricPlan plan_metrics(const ScoreOptions& options, const ModelStore& models) {
  std::vector<const MetricInfo*> selected;
  const auto select_metric = [&](const MetricInfo& info) {
    if (!std::ranges::contains(selected, &info)) selected.push_back(&info);
  };
  for (const std::string& name : options.metrics) select_metric(get_metric(name));
  if (selected.empty()) {
    for (const std::string& name : options.models)
      select_metric(get_metric(models.get_model(name).info().metric));
  }
  if (selected.empty()) select_metric(*list_metrics().front());

  if (options.keep_point_samples && options.viewing_resolution > 0) {
    throw InputError(
        "per-point values cannot be combined with --viewing-resolution, which resamples the "
        "points");
  }

  MetricPlan plan;
  std::set<std::string> known_names;
  for (const MetricInfo* info : selected) {
    plan.push_back(plan_metric(*info, resolve_parameters(*info, options.parameters, known_names),
                               options.backend.get()));
  }
  for (const auto& [name, value] : options.parameters) {
    if (!known_names.contains(name)) {
      throw InputError(fmt::format("the chosen metrics have no parameter {:?}; they have {}", name,
                                   fmt::join(known_names, ", ")));
    }
  }
  for (const std::string& name : options.models) assign_model(models.get_model(name), plan);
  if (options.error_map) {
    error_map::check_predictor(options.error_map->predictor, options.channels);
  }
  if (options.error_map || options.keep_point_samples) plan_samples(plan, options.backend.get());
  return plan;
}

bool has_perceptual_metric(const MetricPlan& plan) {
  return std::ranges::any_of(plan, [](const PlannedMetric& planned) {
    return planned.is_requested && planned.info->perceptual;
  });
}

bool needs_cpu_index(const MetricPlan& plan) {
  return !std::ranges::all_of(plan, &PlannedMetric::runs_on_backend);
}

void check_point_count(const PlannedMetric& planned, const Cloud& cloud, std::string_view role) {
  const std::size_t minimum = planned.metric->get_min_point_count();
  if (cloud.points.size() >= minimum) return;
  throw InputError(fmt::format(
      "too few distinct points: the {} has {}, and {} needs {}", role, cloud.points.size(),
      planned.is_requested ? planned.info->name : "an error map", minimum));
}

void check_point_count(const MetricPlan& plan, const Cloud& cloud, std::string_view role) {
  for (const PlannedMetric& planned : plan) {
    if (planned.provides_samples) check_point_count(planned, cloud, role);
  }
  const auto get_minimum = [](const PlannedMetric& planned) {
    return planned.metric->get_min_point_count();
  };
  check_point_count(*std::ranges::min_element(plan, {}, get_minimum), cloud, role);
}

}  // namespace pcqa
