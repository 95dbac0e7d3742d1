#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "core/base/workers.h"
#include "core/cloud/cloud.h"
#include "core/engine/assessment.h"
#include "core/engine/options.h"
#include "core/model/model_store.h"

namespace pcqa {

struct PendingCloud;

// Compares any number of distorted clouds with one reference, whose index and
// other derived data it keeps. One thread at a time may call it; the work runs on the pool.
class Scorer {
 public:
  // Throws InputError for bad options. `models` must outlive the scorer.
  Scorer(const ScoreOptions& options, const ModelStore& models);
  ~Scorer();

  // Whether the reference should be decoded with its normals.
  bool uses_normals() const;

  // An upper bound on the memory held at any moment, from set_reference to the end of score, the
  // two clouds included. It depends on the options alone, so any thread may ask at any time. It
  // grows with both counts.
  std::uint64_t memory_bytes(std::uint64_t reference_points, std::uint64_t distorted_points,
                             int threads) const;

  // The most that each thread after the first adds to that. A thread works for one scorer at a
  // time, so scorers that share a pool need this once, not once each.
  static std::uint64_t estimate_thread_bytes();

  // The memory, beyond memory_bytes, with which later distorted clouds reuse all of the reference's
  // neighbourhoods. Any thread may call it.
  std::uint64_t estimate_cache_bytes(std::uint64_t reference_points) const;

  // Lets later calls to `score` keep that much, or a part of it. The default is 0, which is fastest
  // for a single distorted cloud. Results do not depend on it. A lower budget frees the cache.
  void set_cache_budget(std::uint64_t bytes);

  // Says that several distorted clouds will be scored, so that metrics keep the reference's work
  // where memory_bytes covers it. A cache budget, measure_together and a second cloud imply it.
  void expect_more_clouds();

  // Call once. Throws InputError.
  void set_reference(Cloud reference, const Workers& workers);

  // The same, with the normals of `normals`, which must have the reference's positions in any
  // order. The memory for that cloud is not part of memory_bytes.
  void set_reference(Cloud reference, Cloud normals, const Workers& workers);

  // The reference's distinct points, in (x, y, z) order.
  const Cloud& get_reference() const;

  // A `distorted` cloud with another origin is converted to the reference's. Throws InputError,
  // also before set_reference; the scorer then remains usable.
  // A metric that fails alone has an `error` in its result; if all fail, that is thrown.
  Assessment score(Cloud distorted, const Workers& workers, std::string_view name = {});

  // `score` in steps, which is faster for several clouds: prepare each, measure them together, and
  // then score each once. The results are equal. `prepare` throws InputError. If measure_together
  // is omitted or throws, the clouds can still be scored.
  std::shared_ptr<PendingCloud> prepare(Cloud distorted, const Workers& workers,
                                        std::string_view name = {});
  void measure_together(std::span<const std::shared_ptr<PendingCloud>> clouds,
                        const Workers& workers);
  Assessment score(std::shared_ptr<PendingCloud> distorted, const Workers& workers);

  // Whether measure_together saves any work with these options. Any thread may call it.
  bool can_measure_together() const;

  // The memory that each pending cloud but the largest adds to memory_bytes. Any thread may call
  // it.
  std::uint64_t estimate_pending_bytes(std::uint64_t reference_points,
                                       std::uint64_t distorted_points, int threads) const;

  // This, and the `name` given to score, are the captions in an HTML error map.
  void set_reference_name(std::string_view name);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pcqa
