#pragma once

#include <cstdint>
#include <functional>
#include <stop_token>

#include "core/io/decode.h"
#include "server/admission/admission_controller.h"

namespace pcqa::server {

// Decides how much memory a Score stream reserves, as its files' headers arrive. A format without a
// point count announces several headers, the last of which is exact.
class StreamMemory {
 public:
  // An upper bound on scoring a pair with these numbers of points. It grows with both.
  using MemoryEstimator =
      std::function<std::uint64_t(std::uint64_t reference, std::uint64_t distorted)>;

  // `declared_points` is the caller's bound on its distorted clouds, or 0.
  StreamMemory(MemoryReservation& reservation, MemoryEstimator estimate,
               std::uint64_t declared_points, bool has_normals_file = false);

  // Waits for memory for the reference and one distorted cloud. Throws as
  // MemoryReservation::reserve does.
  void reserve_reference(const CloudHeader& header, const std::stop_token& stop);

  // These two never wait. They throw LimitError or a busy RequestError.
  void resize_reference(const CloudHeader& header);
  void reserve_normals(const CloudHeader& header);

  // Call before the first header of each distorted cloud.
  void start_distorted() { previous_points_ = current_points_; }

  // Whether a distorted cloud may be decoded while the previous one is scored. Throws LimitError.
  bool try_reserve_overlapped(const CloudHeader& header);

  // The functions below require that no job of this stream is running.

  // Never waits: throws a busy RequestError with the point count to declare in the retry. Releases
  // the cache if the cloud needs its memory.
  void reserve_distorted(const CloudHeader& header);

  // Grows the reservation for the reference's cache, up to `max_bytes`, from memory that is free.
  void grow_cache(std::uint64_t max_bytes);
  void release_cache_if_contended();
  std::uint64_t cache_bytes() const { return cache_bytes_; }

  // Reserves `bytes` of free memory, with which the current cloud can wait for later ones.
  bool try_hold_distorted(std::uint64_t bytes);
  // Call when all of those clouds have been answered.
  void release_held_clouds();

  // `on_release` must free the cache. It runs before the reservation shrinks.
  void set_cache_release_handler(std::function<void()> on_release);

  // Keeps only the memory of the reference and its cache.
  void mark_idle();

 private:
  std::uint64_t estimate_reference_bytes(const CloudHeader& header) const;
  std::uint64_t estimate_initial_bytes(const CloudHeader& header) const;
  std::uint64_t estimate_sequential_bytes(const CloudHeader& header) const;
  std::uint64_t add_retained_bytes(std::uint64_t bytes) const;

  MemoryReservation& reservation_;
  const MemoryEstimator estimate_;
  const std::uint64_t declared_points_;
  const bool has_normals_file_;
  std::uint64_t reference_points_ = 0;
  std::uint64_t current_points_ = 0;   // Of the last distorted cloud that was admitted.
  std::uint64_t previous_points_ = 0;  // Of the one that may still be in a job.
  std::uint64_t initial_bytes_ = 0;    // The reservation for the reference's last header.
  std::uint64_t cache_bytes_ = 0;
  std::uint64_t held_bytes_ = 0;
  std::uint64_t max_held_points_ = 0;
  std::function<void()> on_cache_release_;
};

}  // namespace pcqa::server
