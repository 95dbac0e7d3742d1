#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "client/library/cloud_source.h"

namespace pcqa::client {

// The maximum payload of one message. A distant server takes about one message per round trip.
inline constexpr std::size_t kChunkBytes = 1 << 20;

// An opened CloudSource. It can be read from the start repeatedly, as retries need.
class Upload {
 public:
  // Throws InputError if the file cannot be opened.
  static std::shared_ptr<Upload> open(const CloudSource& source);
  virtual ~Upload();

  const CloudSource& source() const { return source_; }
  const std::string& name() const { return source_.name(); }

  // Returns the size in bytes, or 0 while unknown.
  virtual std::uint64_t size() const = 0;

  // Whether read(offset) would not block. Waits a few milliseconds before it returns false.
  virtual bool is_readable(std::uint64_t /*offset*/) { return true; }

  // Returns the number of bytes read, 0 at the end. `offset` skips nothing that is still unread.
  // Throws InputError if the file cannot be read, or has changed.
  std::size_t read(std::uint64_t offset, std::span<char> buffer);

  // See CloudSource::with_fingerprint. Reads the part of a file that was not sent.
  std::string get_fingerprint();

 protected:
  explicit Upload(CloudSource source);

 private:
  struct Hash;

  virtual std::size_t read_bytes(std::uint64_t offset, std::span<char> buffer) = 0;
  virtual bool is_seekable() const { return true; }

  const CloudSource source_;
  std::unique_ptr<Hash> hash_;  // Null unless the source needs a fingerprint.
};

}  // namespace pcqa::client
