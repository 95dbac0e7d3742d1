#include "core/io/memory_announcer.h"

namespace pcqa::io {

void MemoryAnnouncer::set_container(std::string_view name, std::uint64_t bytes) {
  container_name_ = name;
  container_bytes_ = bytes;
}

void MemoryAnnouncer::announce(CloudHeader header, std::uint64_t reader_bytes) {
  header_ = std::move(header);
  if (!container_name_.empty()) header_.format.append(", ").append(container_name_);
  builder_bytes_ = header_.decode_bytes;
  reader_bytes_ = reader_bytes;
  publish();
}

void MemoryAnnouncer::resize_cloud(std::uint64_t points, std::uint64_t builder_bytes) {
  header_.points = points;
  builder_bytes_ = builder_bytes;
  publish();
}

void MemoryAnnouncer::reserve_reader_bytes(std::uint64_t bytes) {
  if (bytes <= reader_bytes_) return;
  reader_bytes_ = bytes + bytes / 8;
  publish();
}

void MemoryAnnouncer::publish() {
  // Covers a row of up to 1 MiB that spans two chunks, as its buffer grows, and the bookkeeping.
  constexpr std::uint64_t kStreamBytes = std::uint64_t{4} << 20;
  header_.decode_bytes = kStreamBytes + container_bytes_ + reader_bytes_ + builder_bytes_;
  const auto& callback =
      std::exchange(is_announced_, true) ? options_.on_resize : options_.on_header;
  if (callback) callback(header_);
}

}  // namespace pcqa::io
