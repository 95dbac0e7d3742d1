#include "core/metrics/parameters.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "core/base/error.h"

namespace pcqa {
namespace {

template <typename Number>
Number parse_parameter(const Parameters& parameters, const std::string& name, Number min,
                       Number max, std::string_view kind) {
  const std::string& text = parameters.at(name);
  const char* const end = text.data() + text.size();
  Number value{};
  const auto parsed = std::from_chars(text.data(), end, value);
  if (parsed.ec != std::errc() || parsed.ptr != end || !(value >= min && value <= max)) {
    throw InputError(
        fmt::format("{} must be {} from {} to {}, not {:?}", name, kind, min, max, text));
  }
  return value;
}

}  // namespace

double parse_real_parameter(const Parameters& parameters, const std::string& name, double min,
                            double max) {
  return parse_parameter(parameters, name, min, max, "a number");
}

std::size_t parse_integer_parameter(const Parameters& parameters, const std::string& name,
                                    std::size_t min, std::size_t max) {
  return parse_parameter(parameters, name, min, max, "an integer");
}

std::size_t parse_choice_parameter(const Parameters& parameters, const std::string& name,
                                   std::span<const std::string_view> choices) {
  const std::string& text = parameters.at(name);
  const auto found = std::ranges::find(choices, text);
  if (found == choices.end()) {
    throw InputError(
        fmt::format("{} must be one of {}, not {:?}", name, fmt::join(choices, ", "), text));
  }
  return found - choices.begin();
}

bool parse_boolean_parameter(const Parameters& parameters, const std::string& name) {
  return parse_choice_parameter(parameters, name,
                                std::to_array<std::string_view>({"false", "true"})) == 1;
}

}  // namespace pcqa
