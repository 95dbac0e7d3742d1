#pragma once

#include <atomic>
#include <cstddef>
#include <functional>

#include "client/library/client.h"

namespace pcqa::batch {

// Runs as many concurrent calls as keep a service busy, each on its own thread. It counts the
// replicas periodically, so that those added by an autoscaler get work too.
class StreamPool {
 public:
  // One stream at a time, on the calling thread. It makes no call of its own.
  explicit StreamPool(client::Client client);
  // A `stream_count` of 0 is derived from the replicas and their threads.
  StreamPool(client::Client client, std::size_t stream_count);

  // Every thread repeats `step` until it returns false. The first exception stops them all, and is
  // rethrown here.
  void run_until_done(const std::function<bool()>& step);

  const client::Client& client() const { return client_; }
  std::size_t stream_count() const { return stream_count_; }
  std::size_t replica_count() const { return replica_count_; }
  bool is_single_stream() const { return is_single_stream_; }
  // Whether a step has thrown. The other steps should then return soon.
  bool is_stopping() const { return stopping_; }

 private:
  void count_replicas();

  client::Client client_;
  bool is_single_stream_ = false;
  bool has_fixed_count_ = true;
  std::atomic<std::size_t> stream_count_ = 1;
  std::atomic<std::size_t> replica_count_ = 1;
  std::atomic<bool> stopping_ = false;
};

}  // namespace pcqa::batch
