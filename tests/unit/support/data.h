#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "core/base/workers.h"

namespace pcqa::test {

// A path below the project's root.
std::filesystem::path get_project_path(const std::string& relative);

// A path below $PCQA_TEST_DATA, which holds third-party data: cases/, clouds/*.ply, formats/,
// golden/ and mos/. Empty if it is absent; the test then skips, and names PCQA_TEST_DATA.
std::optional<std::filesystem::path> find_real_data(const std::string& relative);

std::string read_file(const std::filesystem::path& path);

// Two threads, never cancelled.
const Workers& get_workers();

}  // namespace pcqa::test
