#include "client/cli/scoring_flags.h"

#include <algorithm>

#include "client/library/cloud_source.h"
#include "client/library/errors.h"
#include "client/output/metric_catalog.h"

namespace pcqa::cli {
namespace {

void set_parameter(const std::string& setting, v1::ScoreOptions& options) {
  const std::size_t equals = setting.find('=');
  if (equals == 0 || equals == std::string::npos) {
    throw client::InputError("--param takes NAME=VALUE, not " + setting);
  }
  const std::string name = setting.substr(0, equals);
  const std::string value = setting.substr(equals + 1);
  if (options.mutable_parameters()->insert({name, value}).first->second != value) {
    throw client::InputError("the parameter " + name + " is given two values");
  }
}

}  // namespace

v1::ScoreOptions make_score_options(const ScoringFlags& flags) {
  v1::ScoreOptions options;
  for (const std::string& metric : flags.metrics) {
    if (!std::ranges::contains(options.metrics(), metric)) {
      options.add_metrics(client::escape_invalid_utf8(metric));
    }
  }
  for (const std::string& model : flags.models)
    options.add_models(client::escape_invalid_utf8(model));
  for (const std::string& setting : flags.parameters) {
    set_parameter(client::escape_invalid_utf8(setting), options);
  }
  if (flags.geometry_only && flags.colour_only) {
    throw client::InputError("--geometry-only and --colour-only leave nothing to compare");
  }
  if (flags.geometry_only) options.set_channels(v1::CHANNELS_GEOMETRY_ONLY);
  if (flags.colour_only) options.set_channels(v1::CHANNELS_COLOUR_ONLY);
  options.set_align(flags.align);
  options.set_viewing_resolution(flags.viewing_resolution);
  return options;
}

void set_selected_metrics(const v1::DescribeResponse& server, v1::ScoreOptions& options) {
  const std::vector<std::string> metrics = output::list_selected_metrics(server, options);
  options.mutable_metrics()->Assign(metrics.begin(), metrics.end());
}

}  // namespace pcqa::cli
