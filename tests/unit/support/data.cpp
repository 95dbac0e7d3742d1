#include "tests/unit/support/data.h"

#include <cstdlib>
#include <fstream>

namespace pcqa::test {

std::filesystem::path get_project_path(const std::string& relative) {
  return std::filesystem::path(PCQA_SOURCE_DIR) / relative;
}

std::optional<std::filesystem::path> find_real_data(const std::string& relative) {
  const char* root = std::getenv("PCQA_TEST_DATA");
  if (root == nullptr) return std::nullopt;
  const auto path = std::filesystem::path(root) / relative;
  return std::filesystem::exists(path) ? std::optional(path) : std::nullopt;
}

std::string read_file(const std::filesystem::path& path) {
  std::string bytes(std::filesystem::file_size(path), '\0');
  std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  return bytes;
}

const Workers& get_workers() {
  static WorkerPool pool(2);
  static const Workers shared(pool);
  return shared;
}

}  // namespace pcqa::test
