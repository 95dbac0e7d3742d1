#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "pcqa/v1/service.pb.h"
#include "server/handlers/handlers.h"
#include "server/handlers/messages.h"

namespace pcqa::server {
namespace {

// Parsing can take this many times a message's size, if it is all empty elements.
constexpr std::size_t kParseExpansion = 32;
constexpr std::size_t kRowsPerTask = 32;

// Returns the column index of each of the model's predictors.
std::vector<int> find_columns(const ModelInfo& model, const std::vector<std::string>& columns) {
  std::vector<int> column_indices;
  for (const std::string& predictor : model.predictors) {
    const auto count = std::ranges::count(columns, predictor);
    if (count != 1) {
      throw InputError(fmt::format("the table has {} column '{}', which the model {} reads",
                                   count == 0 ? "no" : "more than one", predictor, model.name));
    }
    column_indices.push_back(std::ranges::find(columns, predictor) - columns.begin());
  }
  return column_indices;
}

void check_rows(const v1::PredictRequest& request, const std::vector<int>& column_indices) {
  for (int row = 0; row < request.rows_size(); ++row) {
    const auto& values = request.rows(row).values();
    if (values.size() != request.columns_size()) {
      throw InputError(fmt::format("row {} has {} values for {} columns", row + 1, values.size(),
                                   request.columns_size()));
    }
    for (const int index : column_indices) {
      if (std::isfinite(values[index])) continue;
      throw InputError(
          fmt::format("row {} has no finite value for '{}'", row + 1, request.columns(index)));
    }
  }
}

v1::PredictResponse predict(const v1::PredictRequest& request, const ModelStore& models,
                            const Workers& workers) {
  const std::vector<std::string> columns(request.columns().begin(), request.columns().end());
  const Model& model = request.model().empty() ? models.get_default_for_columns(columns)
                                               : models.get_model(request.model());
  const std::vector<int> column_indices = find_columns(model.info(), columns);
  check_rows(request, column_indices);

  v1::PredictResponse response;
  response.set_model(model.info().name);
  response.mutable_scores()->Resize(request.rows_size(), 0);
  double* scores = response.mutable_scores()->mutable_data();
  workers.for_each_range(request.rows_size(), kRowsPerTask, [&](int begin, int end) {
    std::vector<double> predictors(column_indices.size());
    for (int row = begin; row < end; ++row) {
      std::ranges::transform(column_indices, predictors.begin(),
                             [&](int index) { return request.rows(row).values(index); });
      scores[row] = model.score(predictors);
    }
  });
  return response;
}

}  // namespace

void handle_predict(const CallContext& context) {
  const ByteSlices message = read_request(context.call, context.service.settings.stall_timeout);
  // A real table takes about three times its size, so a small budget need not refuse it.
  context.reservation.reserve(
      std::min(get_byte_count(message) * kParseExpansion, context.reservation.get_max_bytes()),
      context.call.stop_token());
  v1::PredictRequest request;
  if (!parse_message(message, request)) throw InputError("the request is damaged, or is not UTF-8");
  context.call.write(predict(request, context.service.models, context.workers).SerializeAsString());
}

}  // namespace pcqa::server
