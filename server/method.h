#pragma once

#include <array>
#include <string_view>

namespace pcqa::server {

inline constexpr const char* kServiceName = "pcqa.v1.QualityService";

enum class Method { kScore, kDescribe, kInspect, kPredict };

// In the order of Method.
inline constexpr std::array<std::string_view, 4> kMethodNames = {"Score", "Describe", "Inspect",
                                                                 "Predict"};

}  // namespace pcqa::server
