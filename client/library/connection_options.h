#pragma once

#include <chrono>
#include <string>

namespace pcqa::client {

using Seconds = std::chrono::duration<double>;

struct ConnectionOptions {
  // Any gRPC target: "host:50051", "unix:/run/pcqa.sock". Calls go round-robin to the replicas
  // behind "dns:///pcqa:50051" or "ipv4:10.0.0.1:50051,10.0.0.2:50051".
  std::string address;

  // Encrypts, and checks the server's certificate. Any of the next four options implies it.
  bool tls = false;
  std::string tls_ca_file;      // Whom to trust, not SSL_CERT_FILE or the system's.
  std::string tls_cert_file;    // The client's own certificate,
  std::string tls_key_file;     // and its key.
  std::string tls_server_name;  // The name on the server's certificate, if not that in `address`.

  // Holds the bearer token. It is read for each call, so it can be rotated.
  std::string token_file;
  // Lets the token leave this machine without TLS.
  bool insecure = false;

  // Compresses uploads with zstd. This pays only on slow links.
  bool compress = false;

  // The longest wait for one answer, from a server that is busy or at work. Sending does not count.
  Seconds timeout{600};
  // The longest wait for a server that was never reached, and for one that was lost. Neither
  // exceeds `timeout`.
  Seconds connect_timeout{5};
  Seconds reconnect_timeout{30};
};

}  // namespace pcqa::client
