#pragma once

#include <cstddef>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "client/library/address.h"
#include "client/library/cancellation.h"
#include "client/library/connection_options.h"

namespace grpc {
class Channel;
class ChannelCredentials;
}  // namespace grpc

namespace pcqa::client {

// One connection to one replica.
struct PooledChannel {
  std::string target;
  std::shared_ptr<grpc::Channel> channel;
  bool is_reused = false;
};

// Gives each concurrent call a connection of its own, to the replicas in round-robin order from a
// random start. Thread-safe.
//
// Calls must not share a connection: behind an HTTP/2 proxy such as HAProxy, the unread upload of a
// queued call blocks every other stream of its connection. gRPC's own balancing would therefore
// need a connection from each call to each replica.
class ChannelPool {
 public:
  // Throws InputError for unusable credential files. `options` must outlive the pool.
  explicit ChannelPool(const ConnectionOptions& options);

  // Returns nullopt if the host name cannot be resolved. If no replica accepts a connection, a call
  // on the returned channel reports the cause.
  std::optional<PooledChannel> acquire(const Cancellation& cancellation);

  // Keeps `channel` for a later call.
  void release(PooledChannel channel);

  // Closes the idle connections to `target`, and tries it last for a few seconds.
  void mark_failed(const std::string& target);

 private:
  struct Replica {
    std::vector<std::shared_ptr<grpc::Channel>> idle_channels;
    Clock::time_point avoid_until;
  };

  void refresh_replicas(const HostAndPort& name, const Cancellation& cancellation);
  std::vector<std::string> get_target_order();
  PooledChannel get_channel(const std::string& target);
  std::optional<PooledChannel> wait_for_connection(std::vector<PooledChannel>& attempts,
                                                   Seconds timeout,
                                                   const Cancellation& cancellation);

  const ConnectionOptions& options_;
  const std::optional<HostAndPort> host_name_;
  const std::shared_ptr<grpc::ChannelCredentials> credentials_;

  std::mutex mutex_;
  std::map<std::string, Replica> replicas_;
  std::size_t next_index_;
  std::shared_future<std::vector<std::string>> lookup_;  // Valid while its result is unused.
  Clock::time_point next_lookup_time_;
};

}  // namespace pcqa::client
