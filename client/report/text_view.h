#pragma once

#include <string>
#include <vector>

#include "client/report/report.h"

namespace pcqa::report {

// The BD tables, their notes and the target's table, as lines for a terminal. Names in them are not
// escaped.
std::vector<std::string> format_text_lines(const Report& report);

}  // namespace pcqa::report
