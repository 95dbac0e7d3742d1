#include "server/translation/descriptions.h"

#include "core/engine/finding_kinds.h"
#include "core/integrity/integrity_report.h"
#include "core/metrics/metric_registry.h"

namespace pcqa::translation {
namespace {

void fill_message(v1::MetricDescription& message, const MetricInfo& metric) {
  message.set_name(std::string(metric.name));
  message.set_label(std::string(metric.label.empty() ? metric.name : metric.label));
  message.set_summary(std::string(metric.summary));
  for (const PredictorInfo& predictor : metric.predictors) {
    v1::PredictorDescription& entry = *message.add_predictors();
    entry.set_name(std::string(predictor.name));
    entry.set_meaning(std::string(predictor.meaning));
    entry.set_label(std::string(predictor.label.empty() ? predictor.name : predictor.label));
    entry.set_unit(std::string(predictor.unit));
    // The enumerators of core and of the protocol have equal values.
    entry.set_attribute(static_cast<v1::PredictorDescription::Attribute>(predictor.attribute));
    entry.set_direction(static_cast<v1::PredictorDescription::Direction>(predictor.direction));
    if (predictor.perfect_value) entry.set_perfect_value(*predictor.perfect_value);
    entry.set_primary(predictor.is_primary);
  }
  for (const ParameterInfo& parameter : metric.parameters) {
    v1::ParameterDescription& entry = *message.add_parameters();
    entry.set_name(std::string(parameter.name));
    entry.set_meaning(std::string(parameter.meaning));
    entry.set_default_value(std::string(parameter.default_value));
    entry.set_binds_model(parameter.binds_model);
  }
  message.set_perceptual(metric.perceptual);
  for (const std::string_view kind : list_finding_kinds(metric))
    message.add_finding_kinds(std::string(kind));
}

void fill_message(v1::ModelDescription& message, const ModelInfo& model, bool is_default) {
  message.set_name(model.name);
  message.set_metric(model.metric);
  message.set_description(model.description);
  message.set_regressor(model.regressor);
  message.mutable_predictors()->Add(model.predictors.begin(), model.predictors.end());
  message.mutable_parameters()->insert(model.parameters.begin(), model.parameters.end());
  message.set_channels(static_cast<v1::Channels>(model.channels));
  message.set_is_default(is_default);
  message.set_digest(model.digest);
  if (model.resolvable_difference) message.set_resolvable_difference(*model.resolvable_difference);
}

}  // namespace

void add_metric_descriptions(v1::DescribeResponse& response) {
  for (const MetricInfo* metric : list_metrics()) fill_message(*response.add_metrics(), *metric);
  response.set_rules_version(kRulesVersion);
  for (const std::string_view kind : kPenaltyKinds) response.add_penalty_kinds(std::string(kind));
}

void add_model_descriptions(v1::DescribeResponse& response, const ModelStore& models) {
  for (const Model& model : models.list_models()) {
    fill_message(*response.add_models(), model.info(), models.is_default(model));
  }
}

}  // namespace pcqa::translation
