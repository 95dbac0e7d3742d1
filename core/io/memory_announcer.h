#pragma once

#include <cstdint>
#include <utility>

#include "core/io/decode.h"

namespace pcqa::io {

// Reports the memory of one decoding to DecodeOptions::on_header, and later changes to on_resize.
class MemoryAnnouncer {
 public:
  explicit MemoryAnnouncer(const DecodeOptions& options) : options_(options) {}

  const CloudHeader& get_header() const { return header_; }

  // Records the compression around the file. Call it before announce().
  void set_container(std::string_view name, std::uint64_t bytes);

  // `header.decode_bytes` is the cloud builder's memory, and `reader_bytes` the format reader's.
  void announce(CloudHeader header, std::uint64_t reader_bytes);

  // These revise the announcement.
  void resize_cloud(std::uint64_t points, std::uint64_t builder_bytes);
  void reserve_reader_bytes(std::uint64_t bytes);

 private:
  void publish();

  const DecodeOptions& options_;
  CloudHeader header_;
  std::string_view container_name_;
  std::uint64_t container_bytes_ = 0;
  std::uint64_t reader_bytes_ = 0;
  std::uint64_t builder_bytes_ = 0;
  bool is_announced_ = false;
};

}  // namespace pcqa::io
