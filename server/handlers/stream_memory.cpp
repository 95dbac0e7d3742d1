#include "server/handlers/stream_memory.h"

#include <algorithm>
#include <utility>

#include "server/request_error.h"

namespace pcqa::server {
namespace {

// A normals file is decoded, and then sorted into a copy.
CloudHeader add_normals_copy(CloudHeader header) {
  header.decode_bytes *= 2;
  return header;
}

}  // namespace

StreamMemory::StreamMemory(MemoryReservation& reservation, MemoryEstimator estimate,
                           std::uint64_t declared_points, bool has_normals_file)
    : reservation_(reservation),
      estimate_(std::move(estimate)),
      declared_points_(declared_points),
      has_normals_file_(has_normals_file) {}

void StreamMemory::reserve_reference(const CloudHeader& header, const std::stop_token& stop) {
  reference_points_ = header.points;
  initial_bytes_ = estimate_initial_bytes(header);
  reservation_.reserve(initial_bytes_, stop);
}

void StreamMemory::resize_reference(const CloudHeader& header) {
  reference_points_ = header.points;
  initial_bytes_ = estimate_initial_bytes(header);
  reservation_.check_within_budget(initial_bytes_);
  if (!reservation_.try_resize(initial_bytes_) &&
      !reservation_.try_resize(std::max(estimate_reference_bytes(header), reservation_.bytes()))) {
    throw RequestError::make_no_memory_error();
  }
}

void StreamMemory::reserve_normals(const CloudHeader& header) {
  reserve_distorted(add_normals_copy(header));
}

bool StreamMemory::try_reserve_overlapped(const CloudHeader& header) {
  const std::uint64_t sequential = estimate_sequential_bytes(header);
  reservation_.check_within_budget(sequential);
  const std::uint64_t overlapped =
      estimate_(reference_points_, std::max(previous_points_, max_held_points_)) +
      header.decode_bytes;
  const std::uint64_t bytes = add_retained_bytes(std::max(sequential, overlapped));
  if (!reservation_.try_resize_if_uncontended(bytes)) return false;
  current_points_ = header.points;
  return true;
}

void StreamMemory::reserve_distorted(const CloudHeader& header) {
  const std::uint64_t needed = estimate_sequential_bytes(header);
  reservation_.check_within_budget(needed);
  while (!reservation_.try_resize(add_retained_bytes(needed))) {
    if (cache_bytes_ > 0) {
      on_cache_release_();
      cache_bytes_ = 0;
      continue;
    }
    // Some formats take more to decode than their points take to score, and only points are
    // declared.
    std::uint64_t points = std::max<std::uint64_t>(header.points, 1);
    while (estimate_(reference_points_, points) < needed) points += points / 8 + 1;
    throw RequestError::make_no_memory_error(points);
  }
  current_points_ = header.points;
}

void StreamMemory::grow_cache(std::uint64_t max_bytes) {
  if (max_bytes <= cache_bytes_) return;
  const std::uint64_t growth =
      std::min(max_bytes - cache_bytes_, reservation_.get_cache_allowance());
  if (growth > 0 && reservation_.try_resize_if_uncontended(reservation_.bytes() + growth)) {
    cache_bytes_ += growth;
  }
}

void StreamMemory::release_cache_if_contended() {
  if (cache_bytes_ == 0 || reservation_.is_queue_empty()) return;
  on_cache_release_();
  reservation_.try_resize(reservation_.bytes() - std::exchange(cache_bytes_, 0));
}

bool StreamMemory::try_hold_distorted(std::uint64_t bytes) {
  if (bytes > reservation_.get_cache_allowance() ||
      !reservation_.try_resize_if_uncontended(reservation_.bytes() + bytes)) {
    return false;
  }
  held_bytes_ += bytes;
  max_held_points_ = std::max(max_held_points_, current_points_);
  return true;
}

void StreamMemory::release_held_clouds() {
  if (held_bytes_ == 0) return;
  reservation_.try_resize(reservation_.bytes() - std::exchange(held_bytes_, 0));
  max_held_points_ = 0;
}

void StreamMemory::set_cache_release_handler(std::function<void()> on_release) {
  on_cache_release_ = std::move(on_release);
}

void StreamMemory::mark_idle() {
  release_held_clouds();
  release_cache_if_contended();
  reservation_.mark_idle(estimate_(reference_points_, 0) + cache_bytes_);
}

std::uint64_t StreamMemory::estimate_reference_bytes(const CloudHeader& header) const {
  return std::max(header.decode_bytes, estimate_(reference_points_, 0));
}

std::uint64_t StreamMemory::estimate_initial_bytes(const CloudHeader& header) const {
  // Codecs mostly drop points, so expect a file like the reference, with a margin.
  CloudHeader next_file = header;
  next_file.points += header.points / 8;
  std::uint64_t expected = declared_points_ > 0 ? estimate_(reference_points_, declared_points_)
                                                : estimate_sequential_bytes(next_file);
  if (has_normals_file_) {
    next_file.decode_bytes += next_file.points * sizeof(Normal);
    expected = std::max(expected, estimate_sequential_bytes(add_normals_copy(next_file)));
  }
  return std::max(estimate_reference_bytes(header),
                  std::min(expected, reservation_.get_max_bytes()));
}

std::uint64_t StreamMemory::estimate_sequential_bytes(const CloudHeader& header) const {
  return std::max(estimate_(reference_points_, header.points),
                  estimate_(reference_points_, 0) + header.decode_bytes);
}

// Adds the cache and the held clouds to `bytes`. A small cloud also does not shrink the reservation
// below its initial size, which the next cloud may need.
std::uint64_t StreamMemory::add_retained_bytes(std::uint64_t bytes) const {
  const std::uint64_t retained = cache_bytes_ + held_bytes_;
  return retained + std::max(bytes, std::min(reservation_.bytes() - retained, initial_bytes_));
}

}  // namespace pcqa::server
