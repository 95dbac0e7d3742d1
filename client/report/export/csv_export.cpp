#include "client/csv/unicode.h"
#include "client/csv/writer.h"
#include "client/report/export/bd_records.h"
#include "client/report/output_format.h"

namespace pcqa::report {
namespace {

constexpr std::string_view kCsvHeader =
    "content,codec,anchor,measure,bd_rate,bd_quality,rate_basis,resolvable_difference,settings,"
    "note\n";

std::string render_csv(const Report& report) {
  std::string text(kCsvHeader);
  csv::RowWriter writer;
  for (const BdRecord& record : list_bd_records(report, false)) {
    text += writer.add_text(record.content)
                .add_text(record.codec)
                .add_text(report.results.codecs[report.comparison.anchor])
                .add_text(record.measure.name)
                .add_number(record.cell.rate.value.value_or(NAN))
                .add_number(record.cell.quality.value.value_or(NAN))
                .add_text(kRateBasisNames[record.measure.rate_basis])
                .add_number(record.measure.resolvable_difference.value_or(NAN))
                .add_text(record.cell.settings)
                .add_text(record.note)
                .finish_row();
  }
  // Excel needs the mark to read UTF-8. Without it, ASCII also suits readers that expect none.
  return csv::is_ascii(text) ? text : std::string(csv::kByteOrderMark) + text;
}

}  // namespace

const OutputFormat kCsvFormat{kCsvHeader, render_csv};

}  // namespace pcqa::report
