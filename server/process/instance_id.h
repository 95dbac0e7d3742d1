#pragma once

#include <string>

namespace pcqa::server {

// Returns a random identifier that is constant for the life of the process.
const std::string& get_instance_id();

// Returns the instance identifier followed by a serial number.
std::string generate_call_id();

}  // namespace pcqa::server
