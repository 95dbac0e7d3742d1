#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>

#include "client/analysis/results_schema.h"
#include "client/cli/commands.h"
#include "client/csv/reader.h"
#include "client/csv/writer.h"
#include "client/output/metric_catalog.h"
#include "client/output/terminal.h"

namespace pcqa::cli {
namespace {

std::vector<std::string> list_predictor_names(const v1::DescribeResponse& server) {
  std::set<std::string> names;
  for (const v1::ModelDescription& model : server.models()) names.insert_range(model.predictors());
  return {names.begin(), names.end()};
}

// A request without rows makes the server select the model and check the table's columns.
v1::ModelDescription select_model(const client::Client& client, const v1::DescribeResponse& server,
                                  const std::string& model_name, const csv::Reader& table) {
  v1::PredictRequest request;
  request.set_model(client::escape_invalid_utf8(model_name));
  for (const std::string& name : list_predictor_names(server)) {
    if (table.find_column(name)) request.add_columns(name);
  }
  const std::string selected = client.predict(request).model();
  const auto model = std::ranges::find(server.models(), selected, &v1::ModelDescription::name);
  if (model == server.models().end()) {
    throw client::ServerError("only some replicas have the model " + selected);
  }
  return *model;
}

struct Stimulus {
  std::string name;
  bool is_scored = true;
  // The row's own score, if the selected model gave it.
  std::optional<double> stored_score;
};

// Reads the rows of a table that belong to a model's metric, and checks that the model suits them.
class StimulusReader {
 public:
  StimulusReader(csv::Reader& table, const v1::DescribeResponse& server,
                 const v1::ModelDescription& model)
      : table_(table), server_(server), model_(model) {
    for (const std::string& name : model.predictors())
      predictor_columns_.push_back(table.require_column(name));
    for (const char* name :
         {"stimulus", "metric", "model", "score", "findings", "error", "parameters"}) {
      if (const auto column = table.find_column(name)) columns_[name] = *column;
    }
  }

  // Adds the rows that can be scored to `request`.
  std::vector<Stimulus> read_stimuli(v1::PredictRequest& request) {
    std::vector<Stimulus> stimuli;
    while (table_.read_row(row_)) {
      if (csv::is_summary_row(row_)) {
        notes_.push_back(
            fmt::format("line {} is a summary of other rows, and is left out", row_.line));
        continue;
      }
      const bool is_blank = std::ranges::all_of(
          predictor_columns_, [&](std::size_t column) { return row_.cells[column].empty(); });
      if (is_blank && !get_cell("metric").empty() && get_cell("metric") != model_.metric())
        continue;
      Stimulus& stimulus = stimuli.emplace_back();
      stimulus.name =
          columns_.contains("stimulus") ? get_cell("stimulus") : std::to_string(stimuli.size());
      std::string reason =
          is_blank && !get_cell("error").empty() ? "its cloud failed" : find_penalty();
      if (reason.empty()) {
        check_parameters();
        if (is_score_withheld()) {
          reason = "its clouds got none, as with a very small reference or Gaussian splats";
        }
      }
      if (!reason.empty()) {
        notes_.push_back(fmt::format("line {} gets no score, because {}", row_.line, reason));
        stimulus.is_scored = false;
        continue;
      }
      read_predictors(*request.add_rows());
      if (get_cell("model") == model_.name()) {
        stimulus.stored_score = csv::parse_number(get_cell("score"), csv::DecimalMark::kPoint);
      }
    }
    return stimuli;
  }

  const std::vector<std::string>& notes() const { return notes_; }

 private:
  std::string get_cell(const std::string& name) const {
    return columns_.contains(name) ? row_.cells[columns_.at(name)] : "";
  }

  // Empty unless the row's findings name a penalty, which cannot be derived from predictors.
  std::string find_penalty() const {
    const std::vector<std::string> kinds = absl::StrSplit(get_cell("findings"), ' ');
    const auto kind = std::ranges::find_first_of(kinds, server_.penalty_kinds());
    return kind == kinds.end() ? "" : "the penalty for its finding " + *kind + " needs the clouds";
  }

  // The row's parameters are in its own cell, or else are those of the model that scored it.
  void check_parameters() const {
    const auto& models = server_.models();
    const auto row_model =
        std::ranges::find(models, get_cell("model"), &v1::ModelDescription::name);
    std::map<std::string, std::string> used(std::from_range,
                                            analysis::parse_list(get_cell("parameters")));
    const bool has_cell = !used.empty();
    for (const v1::ParameterDescription& parameter :
         output::find_metric(server_, model_.metric())->parameters()) {
      if (!parameter.binds_model()) continue;
      const std::string trained = get_trained_value(model_, parameter);
      if (!has_cell && row_model != models.end())
        used[parameter.name()] = get_trained_value(*row_model, parameter);
      const auto value = used.find(parameter.name());
      if (value == used.end() || value->second == trained) continue;
      table_.throw_error(
          row_.line,
          fmt::format("the row was made with {} = {}, but the model {} was trained with {}",
                      parameter.name(), value->second, model_.name(), trained));
    }
    if (!has_cell && is_score_withheld()) {
      table_.throw_error(row_.line,
                         "the row has no model and no score, so it was made with parameters that " +
                             model_.name() + " was not trained with, or its clouds got no score");
    }
  }

  // Whether pcqa wrote the row without a score, although a default model fits the selected model's
  // parameters. Either the row has other parameters, or a score is invalid for its clouds.
  bool is_score_withheld() const {
    const auto is_empty = [&](const char* name) {
      return columns_.contains(name) && get_cell(name).empty();
    };
    const auto has_default_value = [&](const v1::ParameterDescription& parameter) {
      return !parameter.binds_model() ||
             get_trained_value(model_, parameter) == parameter.default_value();
    };
    return is_empty("model") && is_empty("score") && !get_cell("metric").empty() &&
           std::ranges::all_of(output::find_metric(server_, model_.metric())->parameters(),
                               has_default_value);
  }

  static std::string get_trained_value(const v1::ModelDescription& model,
                                       const v1::ParameterDescription& parameter) {
    const auto value = model.parameters().find(parameter.name());
    return value == model.parameters().end() ? parameter.default_value() : value->second;
  }

  void read_predictors(v1::PredictorRow& values) const {
    for (const std::size_t column : predictor_columns_) {
      const std::optional<double> value = table_.get_number(row_, column);
      if (!value || !std::isfinite(*value)) {
        table_.throw_error(row_.line,
                           model_.name() + " needs a finite number in " + table_.columns()[column]);
      }
      values.add_values(*value);
    }
  }

  csv::Reader& table_;
  const v1::DescribeResponse& server_;
  const v1::ModelDescription& model_;
  csv::Row row_;
  std::vector<std::size_t> predictor_columns_;
  std::map<std::string, std::size_t> columns_;
  std::vector<std::string> notes_;
};

}  // namespace

ExitStatus run(const PredictCommand& command) {
  const ServerConnection connection(command.service);
  const v1::DescribeResponse server = connection.client().describe();
  std::vector<std::string> expected_columns{"stimulus"};
  expected_columns.append_range(list_predictor_names(server));
  csv::Reader table(command.table == "-" ? "/dev/stdin" : command.table, expected_columns);
  const v1::ModelDescription model =
      select_model(connection.client(), server, command.model, table);

  v1::PredictRequest request;
  request.set_model(model.name());
  *request.mutable_columns() = model.predictors();
  StimulusReader reader(table, server, model);
  const std::vector<Stimulus> stimuli = reader.read_stimuli(request);
  const v1::PredictResponse response = connection.client().predict(request);

  // Larger than the rounding of a spreadsheet that keeps two decimals.
  constexpr double kMinAdjustment = 0.006;
  csv::RowWriter writer;
  std::string text = writer.add_text("stimulus").add_text("score").finish_row();
  int scored_count = 0;
  int adjusted_count = 0;
  for (const Stimulus& stimulus : stimuli) {
    const double score = stimulus.is_scored ? response.scores().at(scored_count++) : NAN;
    if (std::abs(stimulus.stored_score.value_or(score) - score) > kMinAdjustment) ++adjusted_count;
    text += writer.add_text(stimulus.name).add_number(score).finish_row();
  }
  output::print_csv(text);
  for (const std::string& note : reader.notes()) output::print_error(command.table + ": " + note);
  if (adjusted_count > 0) {
    output::print_error(fmt::format(
        "{}: in {} rows the stored score differs, as it includes adjustments that need the clouds",
        command.table, adjusted_count));
  }
  return ExitStatus::kSuccess;
}

}  // namespace pcqa::cli
