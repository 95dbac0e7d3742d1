#include "client/report/number_format.h"

#include <fmt/core.h>

#include <cmath>

namespace pcqa::report {
namespace {

// Four significant digits, but no exponent for a large value.
std::string format_significant(double value) {
  return std::abs(value) >= 1000 ? fmt::format("{:.0f}", value) : fmt::format("{:.4g}", value);
}

}  // namespace

std::string format_quality(double value, const Measure& measure) {
  if (std::isnan(value)) return "n/a";
  if (std::isinf(value)) return value > 0 ? "∞" : "-∞";
  return measure.is_score || measure.unit == "dB" ? fmt::format("{:.2f}", value)
                                                  : format_significant(value);
}

std::string format_bd_rate(const BdValue& rate) {
  return rate.value ? fmt::format("{:+.2f}%", *rate.value) : "n/a";
}

std::string format_bd_quality(const BdValue& quality, const Measure& measure) {
  return (quality.value >= 0 ? "+" : "") + format_quality(quality.value.value_or(NAN), measure);
}

std::string format_rate(double rate, const Content& content) {
  if (std::isnan(rate)) return "n/a";
  return format_significant(rate) + (content.is_rate_per_point ? " bpp" : " bits");
}

std::string format_megabits_per_second(double rate) {
  return std::isnan(rate) ? "n/a" : format_significant(rate) + " Mbit/s";
}

}  // namespace pcqa::report
