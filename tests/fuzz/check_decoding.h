#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace pcqa::fuzz {

// The body of a libFuzzer target for files called `name` that begin with one of `starts`. Aborts
// unless the file gives a valid cloud or a one-line InputError, and gives the same at another chunk
// size.
int check_decoding(const std::uint8_t* data, std::size_t size,
                   std::initializer_list<std::string_view> starts, std::string_view name = "");

}  // namespace pcqa::fuzz
