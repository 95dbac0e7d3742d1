#pragma once

#include <map>
#include <string>
#include <vector>

#include "client/csv/reader.h"
#include "client/report/results_builder.h"
#include "client/report/table_cursor.h"

namespace pcqa::report {

// A table of rates and qualities from elsewhere, such as an anchor's spreadsheet, with one row for
// each encode or frame. Its functions throw csv::CsvError.
class PlainTable {
 public:
  // Adds only the table's codecs to `builder`, so that they keep the order of the input files.
  PlainTable(std::string file, csv::Reader reader, ResultsBuilder& builder);

  void add_rows(ResultsBuilder& builder);

 private:
  struct MeasureColumn {
    std::size_t column;
    Measure measure;
  };

  // Removes the columns with any of `names` from `unclaimed_columns_`, and returns the first.
  ColumnIndex claim_column(std::initializer_list<const char*> names);
  std::vector<MeasureColumn> match_measures(const std::vector<Measure>& known_measures) const;

  std::string file_;
  csv::Reader reader_;
  std::map<std::size_t, std::string> unclaimed_columns_;  // Their normalized headings.
  std::vector<bool> is_numeric_;                          // By column.
  ColumnIndex content_, codec_;
  // For each column with both numbers and text, the line and contents of its first text cell.
  std::map<std::size_t, std::string> mixed_columns_;
};

}  // namespace pcqa::report
