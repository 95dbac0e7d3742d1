#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "core/metrics/metric_descriptor.h"

namespace pcqa {

// Parse the parameter `name`, which must be present. They throw InputError unless its value is in
// [`min`, `max`].
double parse_real_parameter(const Parameters& parameters, const std::string& name, double min,
                            double max);
std::size_t parse_integer_parameter(const Parameters& parameters, const std::string& name,
                                    std::size_t min, std::size_t max);

// The index in `choices` of the parameter `name`. Throws InputError, listing them, if it is none.
std::size_t parse_choice_parameter(const Parameters& parameters, const std::string& name,
                                   std::span<const std::string_view> choices);
bool parse_boolean_parameter(const Parameters& parameters, const std::string& name);

}  // namespace pcqa
