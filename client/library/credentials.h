#pragma once

#include <string>

// Readers of credential files. Both throw InputError.
namespace pcqa::client {

// Returns a certificate or key, or "" if `file` is empty.
std::string read_pem(const std::string& file);

// Returns the token without surrounding white space.
std::string read_token(const std::string& file);

}  // namespace pcqa::client
