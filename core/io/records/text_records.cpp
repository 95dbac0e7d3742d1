#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "core/io/errors.h"
#include "core/io/records/line_reader.h"
#include "core/io/records/number_parser.h"
#include "core/io/records/record_reader.h"
#include "core/io/records/token_scanner.h"

namespace pcqa::io {
namespace {

// These take their arguments by value, which lets the parser's state stay in registers.

[[gnu::noinline]] double read_any_number(std::uint64_t line, const char* text,
                                         const Property& property) {
  const std::string_view token = get_token(text);
  if (token.empty())
    throw_error("line {}: the row is short: it has no {}", line, quote_text(property.name));
  const std::optional<double> number = parse_number(token);
  if (!number) {
    throw_error("line {}: {} is {}, which is not a number", line, quote_text(property.name),
                quote_text(token));
  }
  return *number;
}

// A packed colour of type float is written as the packed integer, or as the float with those bits,
// as in 4.2108e+06. Returns the packed integer.
[[gnu::noinline]] double resolve_packed_float(const char* token, double value) {
  if (get_token(token).find_first_of(".eE") == std::string_view::npos || std::isnan(value))
    return value;
  return std::bit_cast<std::uint32_t>(static_cast<float>(value));
}

[[noreturn]] void reject_list(std::uint64_t line, double length) {
  throw_error("line {}: a list has the length {}", line, length);
}

[[noreturn]] void reject_long_row(std::uint64_t line) {
  throw_error("line {}: the row has more values than the header declares", line);
}

// Never passes the end of the text: every loop stops at a '\n', and the text ends with one.
class RowParser {
 public:
  RowParser(const TextChunk& part, const std::vector<std::uint64_t>& marks)
      : tokens_(part.text.data(), marks), end_(part.text.end()), line_(part.first_line) {}

  void read_row(const Element& points, RowBlock& block, std::size_t row) {
    for (token_ = tokens_.next(); *token_ == '\n'; token_ = tokens_.next()) ++line_;
    for (const Property& property : points.properties) {
      if (property.count == 1 && !property.list_length && !property.is_packed_float) [[likely]] {
        block.columns[property.column][row] = read_value(property);
      } else if (property.is_packed_float) {
        const char* const token = token_;
        block.columns[property.column][row] = resolve_packed_float(token, read_value(property));
      } else {
        skip_values(property);
      }
    }
    if (*token_ != '\n') reject_long_row(line_);
    ++line_;
  }

 private:
  [[gnu::always_inline]] double read_value(const Property& property) {
    double value = 0;
    if (end_ - token_ < kShortDecimalBytes || !parse_short_decimal(token_, value)) [[unlikely]] {
      value = read_any_number(line_, token_, property);
    }
    token_ = tokens_.next();
    return value;
  }

  [[gnu::always_inline]] void skip_values(const Property& property) {
    const double count = property.list_length ? read_value(property) : property.count;
    if (!is_list_length(count)) reject_list(line_, count);
    for (auto remaining = static_cast<std::uint32_t>(count); remaining > 0; --remaining)
      read_value(property);
  }

  TokenScanner tokens_;
  const char* token_ = nullptr;
  const char* const end_;
  std::uint64_t line_;
};

void parse_text_rows(const TextChunk& part, const Element& points, RowSink& sink) {
  const std::vector<std::uint64_t> marks = mark_tokens(part.text);
  RowParser parser(part, marks);
  RowBlock block;
  for (std::size_t done = 0; done < part.rows; done += block.rows) {
    block.first_row = part.first_row + done;
    block.rows = std::min(RowBlock::kMaxRows, part.rows - done);
    for (std::size_t row = 0; row < block.rows; ++row) parser.read_row(points, block, row);
    sink.store_block(block);
  }
}

void skip_text_elements(std::span<const Element> elements, LineReader& lines) {
  for (const Element& element : elements) {
    if (element.properties.empty()) continue;
    for (std::uint64_t row = 0; row < element.rows; ++row) {
      if (!lines.skip_row()) element.throw_truncated(row);
    }
  }
}

}  // namespace

void read_text_body(const ReaderContext& context, const RecordLayout& layout, RowSink& sink) {
  LineReader lines(context, {.terminator = layout.line_terminator}, layout.header_lines + 1);
  skip_text_elements(layout.before, lines);
  const Element& points = layout.points;
  for (std::uint64_t row = 0; row < points.rows;) {
    const std::vector<TextChunk> chunks = lines.take_chunks(row, points.rows - row);
    if (chunks.empty()) points.throw_truncated(row);
    row = chunks.back().first_row + chunks.back().rows;
    sink.reserve_rows(row);
    for_each_with_ordered_errors(chunks.size(), context.workers,
                                 [&](std::size_t i) { parse_text_rows(chunks[i], points, sink); });
  }
  skip_text_elements(layout.after, lines);
  if (!lines.take_row().empty()) {
    throw_error("line {}: there are more rows than the header declares",
                lines.get_line_number() - 1);
  }
}

}  // namespace pcqa::io
