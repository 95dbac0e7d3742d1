#include "client/batch/job_request.h"

#include <format>

#include "client/csv/number.h"

namespace pcqa::batch {

v1::ScoreOptions make_job_options(v1::ScoreOptions options, const JobSettings& settings) {
  auto& parameters = *options.mutable_parameters();
  for (const auto& [name, value] : settings.parameters) {
    // The server prefers METRIC.NAME to NAME.
    for (const std::string& metric : options.metrics())
      parameters.erase(std::format("{}.{}", metric, name));
  }
  for (const auto& [name, value] : settings.parameters) parameters[name] = value;
  if (settings.sequence_peak > 0) parameters["peak"] = csv::format_number(settings.sequence_peak);
  if (settings.viewing_resolution > 0) options.set_viewing_resolution(settings.viewing_resolution);
  return options;
}

client::CloudSource make_cloud_source(const CloudFile& file, const InputSettings& settings) {
  return client::CloudSource::file(file.path, file.name)
      .with_format(settings.format)
      .with_colour_bits(settings.colour_bits);
}

}  // namespace pcqa::batch
