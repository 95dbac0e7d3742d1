#include <fmt/format.h>

#include "client/batch/job_request.h"
#include "client/cli/commands.h"
#include "client/output/json.h"
#include "client/output/terminal.h"
#include "client/output/text_layout.h"

namespace pcqa::cli {
namespace {

std::string format_info(const v1::InspectResponse& cloud) {
  output::Grid fields{{"format", cloud.format()},
                      {"points", output::format_thousands(cloud.points())}};
  if (cloud.dropped() > 0) {
    fields.push_back(
        {"dropped", output::format_thousands(cloud.dropped()) + " more that are not finite"});
  }
  fields.push_back({"min x y z", fmt::format("{:.10g}", fmt::join(cloud.min(), " "))});
  fields.push_back({"max x y z", fmt::format("{:.10g}", fmt::join(cloud.max(), " "))});
  fields.push_back({"mean RGB", cloud.mean_rgb().empty()
                                    ? "no colour"
                                    : fmt::format("{:.1f}", fmt::join(cloud.mean_rgb(), " "))});
  if (cloud.has_colour_range()) {
    fields.push_back({"colour range", fmt::format("0 to {} in the file", cloud.colour_range())});
  }
  if (cloud.has_mean_reflectance()) {
    fields.push_back({"mean reflectance", fmt::format("{:.6g}", cloud.mean_reflectance())});
  }
  fields.push_back({"normals", cloud.has_normals() ? "yes" : "no"});
  for (const v1::Finding& finding : cloud.findings())
    fields.push_back({"finding", finding.message()});
  return output::format_bold(output::escape_control_characters(cloud.name())) + "\n" +
         output::format_grid(fields, "ll");
}

}  // namespace

ExitStatus run(const InfoCommand& command) {
  const ServerConnection connection(command.service);
  const v1::InspectResponse cloud = connection.client().inspect(
      batch::make_cloud_source({command.file, command.file}, command.input));
  output::print(command.format == output::Format::kJson ? output::format_message_json(cloud)
                                                        : format_info(cloud));
  return ExitStatus::kSuccess;
}

}  // namespace pcqa::cli
