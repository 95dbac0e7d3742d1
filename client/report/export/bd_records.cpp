#include "client/report/export/bd_records.h"

#include <span>

namespace pcqa::report {

std::vector<BdRecord> list_bd_records(const Report& report, bool lists_means) {
  const std::vector<std::string>& notes = report.comparison.notes;
  std::vector<BdRecord> records;
  for (const BdTable& table : report.comparison.tables) {
    for (const BdRow& row : lists_means ? std::span(&table.mean, 1) : std::span(table.rows)) {
      for (std::size_t i = 0; i < row.cells.size(); ++i) {
        const BdCell& cell = row.cells[i];
        std::string note = cell.rate.note ? notes[cell.rate.note - 1] : "";
        if (cell.quality.note && cell.quality.note != cell.rate.note) {
          note += (note.empty() ? "BD-quality: " : " BD-quality: ") + notes[cell.quality.note - 1];
        }
        records.push_back({row.content, report.results.codecs[table.codec],
                           report.results.measures[i], cell, std::move(note)});
      }
    }
  }
  return records;
}

}  // namespace pcqa::report
