#pragma once

#include <string>

#include "client/report/report.h"

// The markup under each heading of the page. Empty where the report has nothing to show.
namespace pcqa::report {

std::string render_bd_section(const Report& report);
std::string render_target_section(const Report& report);
std::string render_curves_section(const Report& report);
std::string render_time_section(const Results& results);
std::string render_worst_frames_section(const Report& report);
std::string render_findings_section(const Results& results);

}  // namespace pcqa::report
