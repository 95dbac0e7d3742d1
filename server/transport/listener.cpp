#include "server/transport/listener.h"

#include <absl/synchronization/mutex.h>
#include <grpc/grpc.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>

#include <future>
#include <set>
#include <system_error>
#include <thread>

#include "server/transport/grpc_call.h"
#include "server/transport/grpc_servers.h"

namespace pcqa::server {
namespace {

// A network thread receives and decrypts about 1 GB/s, which feeds many workers.
constexpr int kWorkersPerNetworkThread = 16;

// Time for callers to read their last bytes. Idle connections and health watchers never close.
constexpr auto kDisconnectTimeout = std::chrono::milliseconds(200);

// The client library presumes a server lost after 15 s without a message.
constexpr auto kHeartbeatInterval = std::chrono::seconds(2);

void run_completions(grpc::CompletionQueue& queue) {
  void* tag = nullptr;
  bool ok = false;
  while (queue.Next(&tag, &ok)) {
    const std::unique_ptr<Completion> completion(static_cast<Completion*>(tag));
    (*completion)(ok);
  }
}

}  // namespace

class Listener::State {
 public:
  State(const Address& address, const Settings& settings, std::function<void(Call&)> serve)
      : settings_(settings), serve_(std::move(serve)) {
    // Debian builds Abseil with lock-order checks, which make all of gRPC's locks share one.
    absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
    if (settings.health_listen != kOff) {
      health = start_health_server(Address(settings.health_listen));
    }
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    builder.RegisterService(&service_);
    queue_ = builder.AddCompletionQueue();
    main = start_main_server(builder, address, settings);
    for (std::size_t i = 0; i < kMethodNames.size(); ++i) accept_next(static_cast<Method>(i));
    for (int workers = 0; workers < settings.threads; workers += kWorkersPerNetworkThread) {
      network_threads_.emplace_back([this] { run_completions(*queue_); });
    }
    heartbeat_thread_ =
        std::jthread([this](const std::stop_token& stop) { send_heartbeats(stop); });
  }

  ~State() {
    // Shutdown() closes the port at once, and returns when the last connection has closed.
    auto closed = std::async(std::launch::async, [this] { main.server->Shutdown(); });
    wait_for_calls();
    if (closed.wait_for(kDisconnectTimeout) != std::future_status::ready) {
      grpc_server_cancel_all_calls(main.server->c_server());
    }
    closed.wait();
    if (health.server) health.server->Shutdown(std::chrono::system_clock::now());
    queue_->Shutdown();
    network_threads_.clear();
    main.server.reset();
  }

  BoundServer main;
  BoundServer health{nullptr, std::string(kOff)};

 private:
  void accept_next(Method method) {
    const auto call = std::make_shared<GrpcCall>(method, settings_.stall_timeout);
    register_call(call);
    call->accept(service_, *queue_, [this, call](bool arrived) {
      if (!arrived) return unregister_call(call);
      accept_next(call->method());
      start_thread(call);
    });
  }

  void send_heartbeats(const std::stop_token& stop) {
    std::condition_variable_any timer;
    std::unique_lock lock(mutex_);
    while (!timer.wait_for(lock, stop, kHeartbeatInterval, [&] { return stop.stop_requested(); })) {
      for (const auto& call : calls_) call->send_heartbeat();
    }
  }

  void start_thread(const std::shared_ptr<GrpcCall>& call) {
    try {
      std::thread([this, owned = call]() mutable {
        serve_(*owned);
        unregister_call(std::move(owned));
      }).detach();
    } catch (const std::system_error&) {
      call->finish(
          RequestError(RequestStatus::kBusy, "the server is busy: it cannot start a thread"));
      unregister_call(call);
    }
  }

  void register_call(const std::shared_ptr<GrpcCall>& call) {
    const std::lock_guard lock(mutex_);
    calls_.insert(call);
  }

  // Releases `call` under the lock, so that no call outlives the server.
  void unregister_call(std::shared_ptr<GrpcCall> call) {
    const std::lock_guard lock(mutex_);
    calls_.erase(call);
    call.reset();
    if (calls_.empty()) all_ended_.notify_all();
  }

  void wait_for_calls() {
    std::unique_lock lock(mutex_);
    const auto none_open = [this] { return calls_.empty(); };
    if (all_ended_.wait_for(lock, settings_.drain_timeout, none_open)) return;
    // Repeated, because with no timeout a call may still arrive before the port closes.
    do {
      for (const auto& call : calls_) call->interrupt(RequestError::make_shutdown_error());
    } while (!all_ended_.wait_for(lock, kDisconnectTimeout, none_open));
  }

  const Settings& settings_;
  const std::function<void(Call&)> serve_;
  RawService service_;
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::vector<std::jthread> network_threads_;

  std::mutex mutex_;
  std::condition_variable all_ended_;
  std::set<std::shared_ptr<GrpcCall>> calls_;  // Open ones, and the awaited one of each method.
  std::jthread heartbeat_thread_;
};

Listener::Listener(const Address& address, const Settings& settings,
                   std::function<void(Call&)> serve)
    : state_(std::make_unique<State>(address, settings, std::move(serve))) {}

Listener::~Listener() = default;

const std::string& Listener::get_address() const { return state_->main.address; }

const std::string& Listener::get_health_address() const { return state_->health.address; }

void Listener::set_not_ready() {
  for (const BoundServer* bound : {&state_->main, &state_->health}) {
    if (bound->server) bound->server->GetHealthCheckService()->Shutdown();
  }
}

}  // namespace pcqa::server
