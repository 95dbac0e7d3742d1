#pragma once

#include <string>

#include "client/report/comparison.h"
#include "client/report/results.h"

// Each function gives "n/a" for NaN or an absent value.
namespace pcqa::report {

// A value of `measure`: two decimals for a score or a value in dB, and otherwise four significant
// digits.
std::string format_quality(double value, const Measure& measure);

// Such as "-12.34%".
std::string format_bd_rate(const BdValue& rate);
// Such as "+0.35".
std::string format_bd_quality(const BdValue& quality, const Measure& measure);

// Such as "0.4312 bpp" or "52000 bits".
std::string format_rate(double rate, const Content& content);
// Such as "12.35 Mbit/s".
std::string format_megabits_per_second(double rate);

}  // namespace pcqa::report
