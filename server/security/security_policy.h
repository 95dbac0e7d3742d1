#pragma once

#include "server/config/address.h"
#include "server/config/settings.h"

namespace pcqa::server {

// Throws std::runtime_error if the settings would expose scoring at `address` by accident, or if
// the TLS files are unusable. gRPC would start with such files, and then fail every handshake.
void check_security(const SecuritySettings& security, const Address& address);

}  // namespace pcqa::server
