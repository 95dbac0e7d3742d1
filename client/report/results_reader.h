#pragma once

#include <string>

#include "client/csv/reader.h"
#include "client/report/results_builder.h"

namespace pcqa::report {

// Adds the rows of a file that `pcqa batch` wrote. `reader` reads `file`. Throws csv::CsvError.
void read_results_file(const std::string& file, csv::Reader& reader, ResultsBuilder& builder);

}  // namespace pcqa::report
