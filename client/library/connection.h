#pragma once

#include <atomic>
#include <mutex>
#include <string>

#include "client/library/cancellation.h"
#include "client/library/channel_pool.h"
#include "client/library/connection_options.h"

namespace pcqa::client {

// The state that all calls to one service share. Thread-safe.
class Connection {
 public:
  using UploadLock = std::unique_lock<std::recursive_mutex>;

  // Throws InputError for unusable options or credential files.
  explicit Connection(ConnectionOptions options);

  // With `tls` set if another option implies it, and no timeout longer than `timeout`.
  const ConnectionOptions& options() const { return options_; }

  ChannelPool& channels() { return channels_; }

  // Returns the current contents of the token file, or "" without one.
  std::string get_token() const;

  // Whether any call has reached a server. A proxy's own response does not count.
  bool was_reached() const { return was_reached_; }
  void mark_reached() { was_reached_ = true; }

  // Whether new calls expect heartbeats. Servers of version 0.1.0 send none, and a rollout or a
  // rollback mixes versions.
  bool expects_heartbeats() const { return expects_heartbeats_; }
  void set_expects_heartbeats(bool value) { expects_heartbeats_ = value; }

  // Records that concurrent uploads fell below the server's minimum rate.
  void mark_link_slow();

  // For ten minutes after mark_link_slow(), waits for a lock that lets one stream upload at a time.
  // Otherwise returns an empty lock.
  UploadLock lock_link_if_slow(const Cancellation& cancellation);

 private:
  const ConnectionOptions options_;
  const std::string first_token_;
  ChannelPool channels_;
  std::atomic<bool> was_reached_ = false;
  std::atomic<bool> expects_heartbeats_ = false;
  std::atomic<Clock::time_point> slow_link_until_{};
  std::recursive_mutex upload_mutex_;  // An answer handler may make another call.
};

}  // namespace pcqa::client
