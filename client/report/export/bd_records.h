#pragma once

#include <string>
#include <vector>

#include "client/report/report.h"

namespace pcqa::report {

// One codec against the anchor, on one content and measure: a row of CSV, or an object of JSON.
struct BdRecord {
  const std::string& content;
  const std::string& codec;
  const Measure& measure;
  const BdCell& cell;
  std::string note;  // The notes of both values.
};

// The records of each content, or else of the means over the contents.
std::vector<BdRecord> list_bd_records(const Report& report, bool lists_means);

}  // namespace pcqa::report
