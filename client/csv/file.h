#pragma once

#include <filesystem>
#include <string>

namespace pcqa::csv {

// All of a file or pipe. Throws CsvError, also for more than 2 GiB.
std::string read_file(const std::filesystem::path& file);

}  // namespace pcqa::csv
