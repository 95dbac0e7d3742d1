#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace pcqa {

namespace v1 {
class ModelFile;
}

inline constexpr std::size_t kMaxModelBytes = 64UZ << 20;

// Throws InputError unless the file is intact and evaluating it is safe: every index in range,
// every size consistent, every number finite. The other files in this directory rely on that.
v1::ModelFile read_model_file(std::string_view bytes);

// A serialised ModelFile with its checksum appended. Tests and fuzzers use it to reach the checks
// that follow the checksum.
std::string append_checksum(std::string message);

}  // namespace pcqa
