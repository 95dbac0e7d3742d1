#include "server/transport/grpc_servers.h"

#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>

#include <algorithm>
#include <climits>
#include <stdexcept>

#include "server/admission/memory_plan.h"
#include "server/logging/log.h"
#include "server/method.h"

namespace pcqa::server {
namespace {

constexpr unsigned kRereadCertificatesSeconds = 1;
// Each open reflection call takes a thread, and needs no token.
constexpr int kMaxReflectionThreads = 16;
// For what gRPC holds besides the calls' messages.
constexpr std::uint64_t kConnectionBytes = 16 * kMiB;

std::shared_ptr<grpc::ServerCredentials> make_credentials(const SecuritySettings& security) {
  namespace tls = grpc::experimental;
  if (security.tls_cert.empty()) return grpc::InsecureServerCredentials();
  tls::TlsServerCredentialsOptions options(std::make_shared<tls::FileWatcherCertificateProvider>(
      security.tls_key, security.tls_cert, security.tls_client_ca, kRereadCertificatesSeconds));
  options.watch_identity_key_cert_pairs();
  if (!security.tls_client_ca.empty()) {
    options.watch_root_certs();
    options.set_cert_request_type(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  }
  return tls::TlsServerCredentials(options);
}

// Keeps what gRPC buffers for each call within kCallBytes.
void limit_buffers(grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
  // The probe would widen every stream's window, whether or not anyone reads the stream.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_FRAME_SIZE, int{kMiB});
  // gRPC inflates a whole message before it checks the size. Callers compress the file instead.
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
}

// gRPC takes in a whole message before it refuses it for its size. Over the quota, it closes idle
// connections and then cancels calls, which callers retry.
void set_quota(grpc::ServerBuilder& builder, const Settings& settings) {
  builder.SetResourceQuota(grpc::ResourceQuota()
                               .Resize(settings.max_calls * kCallBytes + kConnectionBytes)
                               .SetMaxThreads(kMaxReflectionThreads));
}

void configure_connections(grpc::ServerBuilder& builder, Duration max_age) {
  // Callers may ping, to notice a frozen server. The server pings to notice a vanished caller.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 500);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 60'000);
  // The grace for open calls is left unlimited.
  if (max_age > Duration::zero()) {
    const double milliseconds = std::min<double>(Seconds(max_age).count() * 1000, INT_MAX);
    builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_MS, static_cast<int>(milliseconds));
  }
}

// gRPC's report of a failed bind is a long tree of errors, with the system's own at a leaf.
std::string extract_os_error(const std::string& report) {
  constexpr std::string_view kField = "os_error:\"";
  const std::size_t field = report.rfind(kField);
  if (field == std::string::npos) return report;
  const std::size_t start = field + kField.size();
  return report.substr(start, report.find('"', start) - start);
}

BoundServer bind_and_start(grpc::ServerBuilder& builder, const Address& address,
                           const std::shared_ptr<grpc::ServerCredentials>& credentials) {
  const std::string error_prefix = "cannot listen at " + address.text() + ": ";
  // Left to itself, gRPC would take over a running server's Unix socket, or share its port.
  if (address.is_socket_in_use()) throw std::runtime_error(error_prefix + "Address already in use");
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  int port = 0;
  builder.AddListeningPort(address.text(), credentials, &port);
  grpc::EnableDefaultHealthCheckService(true);
  std::unique_ptr<grpc::Server> server;
  const std::string report = capture_grpc_log([&] { server = builder.BuildAndStart(); });
  if (!server) throw std::runtime_error(error_prefix + extract_os_error(report));
  server->GetHealthCheckService()->SetServingStatus(kServiceName, true);
  return {std::move(server), address.format_with_port(port)};
}

}  // namespace

BoundServer start_main_server(grpc::ServerBuilder& builder, const Address& address,
                              const Settings& settings) {
  limit_buffers(builder);
  set_quota(builder, settings);
  configure_connections(builder, settings.max_connection_age);
  return bind_and_start(builder, address, make_credentials(settings.security));
}

BoundServer start_health_server(const Address& address) {
  // Answers UNIMPLEMENTED to everything. gRPC starts no server without a service.
  static grpc::CallbackGenericService nothing_else;
  grpc::ServerBuilder builder;
  builder.RegisterCallbackGenericService(&nothing_else);
  limit_buffers(builder);
  return bind_and_start(builder, address, grpc::InsecureServerCredentials());
}

}  // namespace pcqa::server
