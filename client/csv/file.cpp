#include "client/csv/file.h"

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "client/csv/reader.h"

namespace pcqa::csv {

std::string read_file(const std::filesystem::path& file) {
  constexpr std::uintmax_t kMaxBytes = std::uintmax_t{2} << 30;
  std::string text;
  const auto check_size = [&](std::uintmax_t size) {
    if (size > kMaxBytes) throw CsvError(file.string() + ": a table may not exceed 2 GiB");
    return size;
  };
  std::error_code size_error;
  const std::uintmax_t size = std::filesystem::file_size(file, size_error);
  if (!size_error) text.reserve(check_size(size));

  std::ifstream stream(file, std::ios::binary);
  std::array<char, 1 << 16> block{};
  while (stream.read(block.data(), block.size()).gcount() > 0) {
    check_size(text.size() + stream.gcount());
    text.append(block.data(), stream.gcount());
  }
  if (!stream.eof()) throw CsvError(file.string() + ": " + std::strerror(errno));
  return text;
}

}  // namespace pcqa::csv
