#pragma once

#include <filesystem>
#include <future>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/model.h"

namespace pcqa {

// The models that a server offers: the built-in ones, and any loaded at start-up. A built-in one
// is parsed on first use. Threads may share a const store.
class ModelStore {
 public:
  ModelStore();

  // Adds each *.pcqa-model file; none becomes a default. A file keeps its name if a built-in model
  // has it too: that model becomes NAME.builtin, and the result has a warning for it. Throws
  // InputError, naming the file, for a damaged model or a name that another file has.
  std::vector<std::string> load_directory(const std::filesystem::path& directory);

  std::vector<Model> list_models() const;
  bool is_default(const Model& model) const;

  // Throws InputError, listing the known names.
  const Model& get_model(std::string_view name) const;

  // Returns null if no built-in model has this metric and these channels.
  const Model* find_default(std::string_view metric, Channels channels) const;

  // Of the first metric that has a predictor in `columns` (PointPCA2 before PointPCA), the default
  // model that reads the most of them. Throws InputError if that model needs other columns.
  const Model& get_default_for_columns(std::span<const std::string> columns) const;

 private:
  std::optional<std::string> add_model(Model model);
  const Model* find_model(std::string_view name) const;

  std::vector<std::shared_future<Model>> models_;  // The built-in ones first.
  std::size_t builtin_count_ = 0;
};

}  // namespace pcqa
