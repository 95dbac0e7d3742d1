#include "client/report/results.h"

#include "client/analysis/results_schema.h"
#include "client/report/plain_table.h"
#include "client/report/results_reader.h"

namespace pcqa::report {

Results read_results(const std::vector<std::string>& files, const ReadOptions& options) {
  namespace column = analysis::column;
  ResultsBuilder builder;
  std::vector<PlainTable> tables;
  for (const std::string& file : files) {
    csv::Reader reader(file, {column::kVersion, column::kReference, column::kDistorted,
                              column::kContent, "sequence", "codec", column::kBits, "bpp"});
    if (reader.find_column(column::kVersion)) {
      read_results_file(file, reader, builder);
    } else {
      tables.emplace_back(file, std::move(reader), builder);
    }
  }
  // The tables come last, because the results files describe their measures.
  for (PlainTable& table : tables) table.add_rows(builder);
  return std::move(builder).build(options);
}

}  // namespace pcqa::report
