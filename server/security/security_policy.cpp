#include "server/security/security_policy.h"

#include <openssl/ssl.h>

#include <memory>
#include <stdexcept>

#include "server/logging/log.h"

namespace pcqa::server {
namespace {

void check_tls_files(const SecuritySettings& security) {
  const std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> owner(SSL_CTX_new(TLS_server_method()),
                                                           SSL_CTX_free);
  SSL_CTX* tls = owner.get();
  // OpenSSL would otherwise ask the terminal for an encrypted key's password.
  SSL_CTX_set_default_passwd_cb(tls, [](char*, int, int, void*) { return 0; });
  if (SSL_CTX_use_certificate_chain_file(tls, security.tls_cert.c_str()) != 1) {
    throw std::runtime_error(security.tls_cert + ": the file contains no readable PEM certificate");
  }
  if (SSL_CTX_use_PrivateKey_file(tls, security.tls_key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(tls) != 1) {
    throw std::runtime_error(security.tls_key + ": the file contains no unencrypted PEM key " +
                             "that matches " + security.tls_cert);
  }
  if (!security.tls_client_ca.empty() &&
      SSL_CTX_load_verify_file(tls, security.tls_client_ca.c_str()) != 1) {
    throw std::runtime_error(security.tls_client_ca +
                             ": the file contains no readable PEM certificate");
  }
}

}  // namespace

void check_security(const SecuritySettings& security, const Address& address) {
  const bool encrypted = !security.tls_cert.empty();
  const bool authenticated = !security.tls_client_ca.empty() || !security.token_file.empty();
  if (encrypted) check_tls_files(security);
  if (address.is_local() || (encrypted && authenticated)) return;
  if (!security.allow_insecure) {
    throw std::runtime_error(
        address.text() +
        " is open to other machines, so it needs TLS (--tls-cert, --tls-key) and either "
        "--tls-client-ca or --token-file; or else --allow-insecure");
  }
  log(LogLevel::kWarning, encrypted ? "listening beyond loopback without authentication"
                                    : "listening beyond loopback without TLS");
}

}  // namespace pcqa::server
