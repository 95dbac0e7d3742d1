#include "client/library/channel_pool.h"

#include <grpcpp/channel.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>
#include <cstdlib>
#include <random>
#include <thread>
#include <utility>

#include "client/library/credentials.h"

namespace pcqa::client {
namespace {

using namespace std::chrono_literals;

// As in Happy Eyeballs (RFC 8305): after this time, the next replica is tried in parallel.
constexpr auto kConnectionAttemptDelay = 250ms;
constexpr auto kFailedReplicaDelay = 2s;
constexpr auto kLookupInterval = 1s;

// Returns "" for gRPC's default authorities.
std::string read_trusted_authorities(const ConnectionOptions& options) {
  const char* openssl_file = std::getenv("SSL_CERT_FILE");
  if (!options.tls_ca_file.empty() || openssl_file == nullptr) return read_pem(options.tls_ca_file);
  // gRPC ignores OpenSSL's variable, and ignores its own once it is given any authorities.
  const char* grpc_file = std::getenv("GRPC_DEFAULT_SSL_ROOTS_FILE_PATH");
  return read_pem(openssl_file) + (grpc_file != nullptr ? "\n" + read_pem(grpc_file) : "");
}

std::shared_ptr<grpc::ChannelCredentials> make_channel_credentials(
    const ConnectionOptions& options) {
  if (!options.tls) return grpc::InsecureChannelCredentials();
  return grpc::SslCredentials({.pem_root_certs = read_trusted_authorities(options),
                               .pem_private_key = read_pem(options.tls_key_file),
                               .pem_cert_chain = read_pem(options.tls_cert_file)});
}

// There are no keepalive pings: they would queue behind an upload. See Call for the heartbeats.
grpc::ChannelArguments make_channel_arguments(const ConnectionOptions& options,
                                              const std::optional<HostAndPort>& host_name) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // For the targets that only gRPC can resolve, such as "dns://SERVER/NAME".
  arguments.SetLoadBalancingPolicyName("round_robin");
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // gRPC's own retries end after 256 KiB; see RetryPolicy.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  if (!options.tls_server_name.empty()) {
    arguments.SetSslTargetNameOverride(options.tls_server_name);
  } else if (host_name) {
    arguments.SetSslTargetNameOverride(host_name->host);
    arguments.SetString(GRPC_ARG_DEFAULT_AUTHORITY, host_name->host + ":" + host_name->port);
  }
  const int connect_timeout_ms = std::max<Seconds>(options.connect_timeout, 100ms) / 1ms;
  // In spite of their names, the greater of the first two is the time allowed for a handshake.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, connect_timeout_ms);
  arguments.SetInt(GRPC_ARG_DNS_ARES_QUERY_TIMEOUT_MS, connect_timeout_ms);
  return arguments;
}

}  // namespace

ChannelPool::ChannelPool(const ConnectionOptions& options)
    : options_(options),
      host_name_(parse_host_name(options.address)),
      credentials_(make_channel_credentials(options)),
      next_index_(std::random_device()()) {
  if (host_name_) return;
  for (const std::string& target : split_address_list(options.address))
    replicas_.try_emplace(target);
}

std::optional<PooledChannel> ChannelPool::acquire(const Cancellation& cancellation) {
  if (host_name_) refresh_replicas(*host_name_, cancellation);
  const std::vector<std::string> targets = get_target_order();
  if (targets.empty()) return std::nullopt;
  if (targets.size() == 1) return get_channel(targets.front());

  std::vector<PooledChannel> attempts;
  for (const std::string& target : targets) {
    attempts.push_back(get_channel(target));
    const bool is_last = attempts.size() == targets.size();
    const Seconds timeout = is_last ? options_.connect_timeout : kConnectionAttemptDelay;
    if (auto connected = wait_for_connection(attempts, timeout, cancellation)) return connected;
  }
  return attempts.front();
}

void ChannelPool::release(PooledChannel channel) {
  const std::lock_guard lock(mutex_);
  const auto replica = replicas_.find(channel.target);
  if (replica != replicas_.end())
    replica->second.idle_channels.push_back(std::move(channel.channel));
}

void ChannelPool::mark_failed(const std::string& target) {
  const std::lock_guard lock(mutex_);
  const auto replica = replicas_.find(target);
  if (replica == replicas_.end()) return;
  replica->second = {.idle_channels = {}, .avoid_until = Clock::now() + kFailedReplicaDelay};
}

// getaddrinfo has no timeout, so it runs on a thread. A failed lookup keeps the known replicas.
void ChannelPool::refresh_replicas(const HostAndPort& name, const Cancellation& cancellation) {
  std::unique_lock lock(mutex_);
  if (!lookup_.valid()) {
    if (Clock::now() < next_lookup_time_ && !replicas_.empty()) return;
    std::packaged_task task([name] { return resolve_host_name(name); });
    lookup_ = task.get_future();
    std::thread(std::move(task)).detach();
  }
  const auto lookup = lookup_;
  const auto deadline =
      Clock::now() + (replicas_.empty() ? options_.connect_timeout : Seconds::zero());
  lock.unlock();
  while (lookup.wait_for(kPollInterval) != std::future_status::ready) {
    cancellation.throw_if_requested();
    if (Clock::now() >= deadline) return;
  }
  const std::vector<std::string>& targets = lookup.get();
  lock.lock();
  lookup_ = {};
  next_lookup_time_ = Clock::now() + kLookupInterval;
  if (targets.empty()) return;
  std::erase_if(replicas_,
                [&](const auto& entry) { return !std::ranges::contains(targets, entry.first); });
  for (const std::string& target : targets) replicas_.try_emplace(target);
}

std::vector<std::string> ChannelPool::get_target_order() {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> healthy;
  std::vector<std::string> failed;
  for (const auto& [target, replica] : replicas_) {
    (Clock::now() < replica.avoid_until ? failed : healthy).push_back(target);
  }
  const std::size_t index = next_index_++;
  for (std::vector<std::string>* group : {&healthy, &failed}) {
    if (!group->empty()) std::ranges::rotate(*group, group->begin() + index % group->size());
  }
  healthy.append_range(failed);
  return healthy;
}

PooledChannel ChannelPool::get_channel(const std::string& target) {
  {
    const std::lock_guard lock(mutex_);
    const auto replica = replicas_.find(target);
    while (replica != replicas_.end() && !replica->second.idle_channels.empty()) {
      auto channel = std::move(replica->second.idle_channels.back());
      replica->second.idle_channels.pop_back();
      if (channel->GetState(/*try_to_connect=*/false) == GRPC_CHANNEL_READY) {
        return {.target = target, .channel = std::move(channel), .is_reused = true};
      }
    }
  }
  return {.target = target,
          .channel = grpc::CreateCustomChannel(target, credentials_,
                                               make_channel_arguments(options_, host_name_))};
}

// Returns the first of `attempts` to connect, or nullopt after `timeout` or once all have failed.
std::optional<PooledChannel> ChannelPool::wait_for_connection(std::vector<PooledChannel>& attempts,
                                                              Seconds timeout,
                                                              const Cancellation& cancellation) {
  const auto deadline = Clock::now() + timeout;
  for (bool is_pending = true; is_pending && Clock::now() < deadline;) {
    is_pending = false;
    for (auto attempt = attempts.begin(); attempt != attempts.end(); ++attempt) {
      const grpc_connectivity_state state = attempt->channel->GetState(/*try_to_connect=*/true);
      if (state == GRPC_CHANNEL_READY) {
        for (auto slower = attempts.begin(); slower != attempt; ++slower)
          mark_failed(slower->target);
        return *attempt;
      }
      if (state != GRPC_CHANNEL_IDLE && state != GRPC_CHANNEL_CONNECTING) continue;
      is_pending = true;
      cancellation.throw_if_requested();
      // A channel connects only while a thread waits on it.
      attempt->channel->WaitForStateChange(state, std::chrono::system_clock::now() + 5ms);
    }
  }
  return std::nullopt;
}

}  // namespace pcqa::client
