#include <absl/cleanup/cleanup.h>
#include <nanobind/stl/string.h>
#include <unistd.h>

#include <memory>
#include <mutex>
#include <utility>

#include "client/library/client.h"
#include "client/library/session.h"
#include "python/bindings/blocking_call.h"
#include "python/bindings/cloud_input.h"
#include "python/bindings/conversions.h"

namespace pcqa::python {
namespace {

// Lets one Python thread cancel the calls of others.
struct CancellationFlag {
  std::atomic<bool> is_set = false;
};

// Whether the Python call that this thread is in was cancelled. The client library polls on the
// calling thread, and also in destructors, where no call is in progress.
thread_local const std::function<bool()>* current_cancellation = nullptr;

// gRPC's threads and sockets do not survive fork(): a call or a destructor in the child would hang.
bool is_forked() {
  static const pid_t first_user = ::getpid();
  return first_user != ::getpid();
}

struct DeleteUnlessForked {
  void operator()(auto* object) const {
    if (!is_forked()) delete object;
  }
};

template <typename T>
using ProcessBound = std::unique_ptr<T, DeleteUnlessForked>;

void run_remote_call(const std::function<void()>& work, const CancellationFlag* flag = nullptr) {
  if (is_forked()) {
    throw client::ServerError(
        "pcqa.Client was used before this process was forked; create the first Client after the "
        "fork, or use the start method \"spawn\"");
  }
  BlockingCall call;
  const std::function<bool()> is_cancelled = [&] {
    return call.is_cancelled() || (flag != nullptr && flag->is_set);
  };
  const auto* outer = std::exchange(current_cancellation, &is_cancelled);
  const absl::Cleanup restore = [outer] { current_cancellation = outer; };
  call.run(work);
}

client::ErrorMapHandler collect_error_map(std::string& map) {
  return [&map](std::uint64_t offset, std::string_view bytes) {
    map.replace(offset, std::string::npos, bytes);
  };
}

class SharedClient {
 public:
  explicit SharedClient(const client::ConnectionOptions& options) {
    const auto is_cancelled = [] {
      return current_cancellation != nullptr && (*current_cancellation)();
    };
    run_remote_call([&] {
      client_.reset(new client::Client(client::Client(options).with_cancellation(is_cancelled)));
    });
  }

  const client::Client& client() const { return *client_; }

  nb::dict score(const v1::ScoreOptions& options, const CloudInput& reference,
                 const CloudInput& distorted, const CancellationFlag& flag) const {
    v1::Answer answer;
    std::string map;
    const auto keep_answer = [&](std::size_t /*index*/, const v1::Answer& received) {
      answer = received;
    };
    run_remote_call(
        [&] {
          client_->score(options, reference.to_source(), std::array{distorted.to_source()},
                         keep_answer, collect_error_map(map));
        },
        &flag);
    return to_dict(answer, map);
  }

  nb::dict describe() const {
    v1::DescribeResponse response;
    run_remote_call([&] { response = client_->describe(); });
    return to_dict(response);
  }

 private:
  ProcessBound<client::Client> client_;
};

// A client::Session that several Python threads may call.
class SharedSession {
 public:
  SharedSession(const SharedClient& owner, const v1::ScoreOptions& options,
                const CloudInput& reference) {
    run_remote_call([&] {
      session_.reset(new client::Session(owner.client(), options, reference.to_source()));
    });
  }

  nb::dict score(const CloudInput& distorted) {
    v1::Answer answer;
    std::string map;
    run_remote_call([&] {
      const std::lock_guard lock(mutex_);
      if (!session_) throw InputError("the session is closed");
      answer = session_->score(distorted.to_source(), collect_error_map(map));
    });
    return to_dict(answer, map);
  }

  void close() {
    if (is_forked()) return;
    run_remote_call([&] {
      const std::lock_guard lock(mutex_);
      session_.reset();
    });
  }

 private:
  std::mutex mutex_;
  ProcessBound<client::Session> session_;
};

}  // namespace

void bind_client(nb::module_& module) {
  using Options = client::ConnectionOptions;
  nb::class_<Options> options(module, "ConnectionOptions");
  options.def(nb::init<>())
      .def_rw("address", &Options::address)
      .def_rw("tls", &Options::tls)
      .def_rw("tls_ca_file", &Options::tls_ca_file)
      .def_rw("tls_cert_file", &Options::tls_cert_file)
      .def_rw("tls_key_file", &Options::tls_key_file)
      .def_rw("tls_server_name", &Options::tls_server_name)
      .def_rw("token_file", &Options::token_file)
      .def_rw("insecure", &Options::insecure)
      .def_rw("compress", &Options::compress);
  for (const auto& [name, member] : {std::pair{"timeout", &Options::timeout},
                                     {"connect_timeout", &Options::connect_timeout},
                                     {"reconnect_timeout", &Options::reconnect_timeout}}) {
    options.def_prop_rw(
        name, [member](const Options& self) { return (self.*member).count(); },
        [member](Options& self, double seconds) { self.*member = client::Seconds(seconds); });
  }
  nb::class_<CancellationFlag>(module, "CancellationFlag")
      .def(nb::init<>())
      .def("set", [](CancellationFlag& flag) { flag.is_set = true; });
  nb::class_<SharedClient>(module, "Client")
      .def(nb::init<const Options&>())
      .def("score", &SharedClient::score)
      .def("describe", &SharedClient::describe);
  nb::class_<SharedSession>(module, "Session")
      .def(nb::init<const SharedClient&, const v1::ScoreOptions&, const CloudInput&>())
      .def("score", &SharedSession::score)
      .def("close", &SharedSession::close);
}

}  // namespace pcqa::python
