#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace pcqa {

// Both back ends return identical neighbours.
enum class SearchBackend { kSimd, kPcl };

// The vector instructions that the kernels use on this processor, such as "AVX2".
std::string get_instruction_set();

// The number of floats in a vector of that instruction set.
std::size_t get_lane_count();

// The instruction sets that this processor can run, best first.
std::vector<std::string> list_instruction_sets();

// Disables every instruction set above `name` for the whole process. No kernel may be running.
// Throws InputError if `name` is not in list_instruction_sets().
void limit_instruction_set(const std::string& name);

}  // namespace pcqa
