#include "core/io/sources.h"

#include <cerrno>
#include <system_error>

#include "core/base/error.h"

namespace pcqa {
namespace {

constexpr std::size_t kFileChunkBytes = 1UZ << 20;

[[noreturn]] void throw_read_error() {
  throw InputError("the file cannot be read: " + std::generic_category().message(errno));
}

}  // namespace

MemorySource::MemorySource(std::string_view bytes, std::size_t chunk_bytes)
    : unread_(bytes), chunk_bytes_(chunk_bytes) {}

std::string_view MemorySource::next() {
  const std::string_view chunk = unread_.substr(0, chunk_bytes_);
  unread_.remove_prefix(chunk.size());
  return chunk;
}

FileSource::FileSource(const std::filesystem::path& path)
    : chunk_(kFileChunkBytes, '\0'), file_(path, std::ios::binary) {
  if (!file_) throw_read_error();
}

std::string_view FileSource::next() {
  file_.read(chunk_.data(), static_cast<std::streamsize>(chunk_.size()));
  if (file_.bad()) throw_read_error();
  return {chunk_.data(), static_cast<std::size_t>(file_.gcount())};
}

}  // namespace pcqa
