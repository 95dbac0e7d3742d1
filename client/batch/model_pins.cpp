#include "client/batch/model_pins.h"

#include <algorithm>

#include "client/library/errors.h"

namespace pcqa::batch {

ModelPins::ModelPins(v1::DescribeResponse server, const v1::ScoreOptions& options)
    : server_(std::move(server)) {
  std::set<std::string> metrics_with_named_model;
  for (const v1::ModelDescription& model : server_.models()) {
    if (std::ranges::contains(options.models(), model.name()))
      metrics_with_named_model.insert(model.metric());
  }
  for (int i = 0; i < server_.models_size(); ++i) {
    const v1::ModelDescription& model = server_.models(i);
    const bool may_apply =
        model.channels() == options.channels() ||
        (options.channels() == v1::CHANNELS_ALL && model.channels() == v1::CHANNELS_GEOMETRY_ONLY);
    const bool by_default = model.is_default() && may_apply &&
                            std::ranges::contains(options.metrics(), model.metric()) &&
                            !metrics_with_named_model.contains(model.metric());
    if (by_default || std::ranges::contains(options.models(), model.name())) {
      pins_[{model.metric(), model.channels()}] = i;
    }
  }
}

bool ModelPins::keep_model(const std::string& name, const std::string& digest) {
  for (int i = 0; i < server_.models_size(); ++i) {
    const v1::ModelDescription& model = server_.models(i);
    if (model.name() != name || model.digest() != digest) continue;
    const PinKey key{model.metric(), model.channels()};
    if (kept_.insert(key).second) pins_[key] = i;
    return pins_[key] == i;
  }
  return false;
}

void ModelPins::add_to_options(v1::ScoreOptions& options) const {
  for (const auto& [key, index] : pins_) {
    const std::string& name = server_.models(index).name();
    if (!std::ranges::contains(options.models(), name)) options.add_models(name);
  }
}

void ModelPins::check_answer(const v1::Answer& answer) const {
  for (const v1::MetricResult& result : answer.results()) {
    const bool pinned = std::ranges::any_of(pins_, [&](const auto& pin) {
      const v1::ModelDescription& model = server_.models(pin.second);
      return model.name() == result.model() && model.digest() == result.model_digest();
    });
    if (result.has_score() && !pinned) {
      throw client::ServerError("the server's model " + result.model() +
                                " is not the one that this run began with; once all replicas have "
                                "the same models, run the command again");
    }
    if (result.has_score() && result.rules_version() != server_.rules_version()) {
      throw client::ServerError(
          "the server's scoring rules are not those that this run began with; once all replicas "
          "have the same version, run the command again");
    }
  }
}

}  // namespace pcqa::batch
