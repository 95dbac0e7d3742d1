#include "core/io/text/decimal_mark_detector.h"

#include <algorithm>

#include "core/io/errors.h"

namespace pcqa::io {
namespace {

// Whether `field` is also valid with the comma as a thousands separator, as "12,345" is.
bool resembles_grouped_integer(std::string_view field) {
  if (field.starts_with('-')) field.remove_prefix(1);
  const std::size_t comma = field.find(',');
  return comma >= 1 && comma <= 3 && field.size() == comma + 4 && !field.starts_with('0');
}

}  // namespace

void DecimalMarkDetector::inspect_chunk(const TextChunk& chunk,
                                        std::span<const Property> properties,
                                        TextDialect& dialect) {
  std::string_view lines = chunk.text;
  // Between commas, a decimal comma is quoted.
  if (is_decided_ || !(lines.contains('.') || lines.contains(dialect.separator == ',' ? '"' : ',')))
    return;
  while (!lines.empty() && !is_decided_) {
    const std::string_view line = take_line(lines, '\n');
    if (dialect.is_blank(line)) continue;
    split_fields(line, dialect.separator, fields_);
    for (std::size_t i = 0; i < std::min(fields_.size(), properties.size()) && !is_decided_; ++i) {
      if (properties[i].column != kUnused) inspect_field(fields_[i], dialect);
    }
  }
}

void DecimalMarkDetector::inspect_field(std::string_view field, TextDialect& dialect) {
  if (field.contains('.') && parse_number(field)) {
    check_unambiguous();
    is_decided_ = true;
    return;
  }
  TextDialect comma_dialect = dialect;
  comma_dialect.has_decimal_comma = true;
  if (!field.contains(',') || !comma_dialect.parse_field(field)) return;
  dialect = comma_dialect;
  // Spreadsheets separate with semicolons exactly where the decimal mark is a comma.
  is_decided_ = dialect.separator == ';' || !resembles_grouped_integer(field);
  if (ambiguous_field_.empty()) ambiguous_field_ = field;
}

void DecimalMarkDetector::check_unambiguous() const {
  if (is_decided_ || ambiguous_field_.empty()) return;
  throw_error(
      "the comma in {} may be a decimal mark or a thousands separator; save the file with decimal "
      "points, or with semicolons between the columns",
      quote_text(ambiguous_field_));
}

}  // namespace pcqa::io
