#include <fmt/core.h>

#include "client/cli/commands.h"
#include "client/output/json.h"
#include "client/output/terminal.h"
#include "client/output/text_layout.h"

namespace pcqa::cli {
namespace {

std::string format_channels(v1::Channels channels) {
  if (channels == v1::CHANNELS_GEOMETRY_ONLY) return "geometry only";
  return channels == v1::CHANNELS_COLOUR_ONLY ? "colour only" : "geometry and colour";
}

std::string format_model(const v1::ModelDescription& model) {
  output::Grid fields{{"scores", model.metric() + ", " + format_channels(model.channels())},
                      {"regressor", model.regressor() + ", on " +
                                        std::to_string(model.predictors_size()) + " predictors"}};
  if (!model.parameters().empty()) {
    fields.push_back({"parameters", output::format_parameter_list(model.parameters())});
  }
  if (model.has_resolvable_difference()) {
    fields.push_back({"resolves", fmt::format("differences of {:.2f}, 9 times in 10",
                                              model.resolvable_difference())});
  }
  fields.push_back({"about", model.description()});
  return output::format_bold(output::escape_control_characters(model.name())) +
         (model.is_default() ? " (default)\n" : "\n") + output::format_grid(fields, "ll");
}

}  // namespace

ExitStatus run(const ModelsCommand& command) {
  const v1::DescribeResponse server = ServerConnection(command.service).client().describe();
  if (command.format == output::Format::kJson) {
    output::print(output::format_message_json(server));
    return ExitStatus::kSuccess;
  }
  std::string text;
  for (const v1::ModelDescription& model : server.models()) {
    text += (text.empty() ? "" : "\n") + format_model(model);
  }
  output::print(text);
  return ExitStatus::kSuccess;
}

}  // namespace pcqa::cli
