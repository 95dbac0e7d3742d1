#include "core/model/model_store.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "core/base/error.h"
#include "core/model/builtin_models.h"
#include "core/model/model_file.h"

namespace pcqa {
namespace {

constexpr std::string_view kModelExtension = ".pcqa-model";

std::vector<std::filesystem::path> list_model_paths(const std::filesystem::path& directory) {
  std::error_code error;
  std::vector<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::directory_iterator(directory, error)) {
    const bool hidden = entry.path().filename().string().starts_with('.');
    if (!hidden && entry.path().extension() == kModelExtension) paths.push_back(entry.path());
  }
  if (error) throw InputError(fmt::format("{}: {}", directory.string(), error.message()));
  if (paths.empty()) {
    throw InputError(
        fmt::format("{}: the directory holds no *{} files", directory.string(), kModelExtension));
  }
  std::ranges::sort(paths);
  return paths;
}

Model load_model(const std::filesystem::path& path) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) throw InputError(error.message());
  // One byte over the limit is enough for the parser to refuse it.
  std::string bytes(std::min<std::uintmax_t>(size, kMaxModelBytes + 1), '\0');
  if (!std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes))) {
    throw InputError("the file cannot be read");
  }
  return Model::parse(bytes);
}

std::vector<std::string_view> find_missing_predictors(const Model& model,
                                                      std::span<const std::string> columns) {
  std::vector<std::string_view> missing;
  for (const std::string& name : model.info().predictors) {
    if (!std::ranges::contains(columns, name)) missing.push_back(name);
  }
  return missing;
}

std::shared_future<Model> make_ready_future(Model model) {
  std::promise<Model> promise;
  promise.set_value(std::move(model));
  return promise.get_future();
}

}  // namespace

ModelStore::ModelStore() {
  for (const std::string_view bytes : get_builtin_model_files()) {
    models_.emplace_back(std::async(std::launch::deferred, Model::parse, bytes));
  }
  builtin_count_ = models_.size();
}

const Model* ModelStore::find_model(std::string_view name) const {
  for (const auto& model : models_) {
    if (model.get().info().name == name) return &model.get();
  }
  return nullptr;
}

std::vector<Model> ModelStore::list_models() const {
  std::vector<Model> models;
  models.reserve(models_.size());
  for (const auto& model : models_) models.push_back(model.get());
  return models;
}

std::optional<std::string> ModelStore::add_model(Model model) {
  const std::string name = model.info().name;
  const auto existing = std::ranges::find(
      models_, name, [](const auto& each) -> const std::string& { return each.get().info().name; });
  std::optional<std::string> warning;
  if (existing != models_.end()) {
    if (existing >= models_.begin() + static_cast<std::ptrdiff_t>(builtin_count_))
      throw InputError(fmt::format("the model name {} is taken by another file", name));
    if (existing->get().info().digest == model.info().digest) return std::nullopt;
    const std::string builtin_name = name + ".builtin";
    *existing = make_ready_future(existing->get().copy_with_name(builtin_name));
    warning = fmt::format(
        "the model name {} is also that of a built-in model, which this server calls {}", name,
        builtin_name);
  }
  models_.push_back(make_ready_future(std::move(model)));
  return warning;
}

std::vector<std::string> ModelStore::load_directory(const std::filesystem::path& directory) {
  std::vector<std::string> warnings;
  for (const auto& path : list_model_paths(directory)) {
    try {
      if (const auto warning = add_model(load_model(path)))
        warnings.push_back(fmt::format("{}: {}", path.string(), *warning));
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {}", path.string(), error.what()));
    }
  }
  return warnings;
}

bool ModelStore::is_default(const Model& model) const {
  const Model* default_model = find_default(model.info().metric, model.info().channels);
  return default_model != nullptr && default_model->info().name == model.info().name;
}

const Model& ModelStore::get_model(std::string_view name) const {
  if (const Model* model = find_model(name)) return *model;
  std::vector<std::string_view> known;
  known.reserve(models_.size());
  for (const auto& model : models_) known.push_back(model.get().info().name);
  throw InputError(
      fmt::format("unknown model '{}'; the models are {}", name, fmt::join(known, ", ")));
}

const Model* ModelStore::find_default(std::string_view metric, Channels channels) const {
  for (const auto& model : std::span(models_).first(builtin_count_)) {
    const ModelInfo& info = model.get().info();
    if (info.metric == metric && info.channels == channels) return &model.get();
  }
  return nullptr;
}

const Model& ModelStore::get_default_for_columns(std::span<const std::string> columns) const {
  // Choosing by the columns present, and not by the model that happens to be complete, keeps a
  // table that lacks one colour column from being scored as geometry alone.
  const Model* best = nullptr;
  std::pair<std::ptrdiff_t, std::ptrdiff_t> best_match;
  for (const auto& each : models_) {
    const Model& model = each.get();
    if (!is_default(model)) continue;
    if (best != nullptr && best->info().metric != model.info().metric) break;
    const auto missing = std::ssize(find_missing_predictors(model, columns));
    const std::pair match(std::ssize(model.info().predictors) - missing, -missing);
    if (match > best_match) {
      best = &model;
      best_match = match;
    }
  }
  if (best == nullptr) throw InputError("no column is named after a predictor that a model reads");
  if (const auto missing = find_missing_predictors(*best, columns); !missing.empty()) {
    throw InputError(fmt::format("model {} needs columns that the table lacks: {}",
                                 best->info().name, fmt::join(missing, ", ")));
  }
  return *best;
}

}  // namespace pcqa
