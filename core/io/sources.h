#pragma once

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "core/io/byte_source.h"

namespace pcqa {

// Bytes in memory, which must outlive the source, in chunks of at most `chunk_bytes`.
class MemorySource : public ByteSource {
 public:
  explicit MemorySource(std::string_view bytes, std::size_t chunk_bytes = std::string_view::npos);

  std::string_view next() override;

 private:
  std::string_view unread_;
  std::size_t chunk_bytes_;
};

// A file or a pipe. Throws InputError if it cannot be opened or read.
class FileSource : public ByteSource {
 public:
  explicit FileSource(const std::filesystem::path& path);

  std::string_view next() override;

 private:
  std::string chunk_;
  std::ifstream file_;
};

}  // namespace pcqa
