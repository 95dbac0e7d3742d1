#include "core/io/records/line_reader.h"

#include <algorithm>
#include <string>
#include <utility>

#include "core/io/errors.h"
#include "core/io/records/number_parser.h"
#include "core/io/records/record_layout.h"
#include "core/io/records/token_scanner.h"

namespace pcqa::io {
namespace {

// Replaces each CR with LF.
class CrTranslator final : public ByteSource {
 public:
  explicit CrTranslator(ByteReader& reader) : reader_(reader) {}

  std::string_view next() override {
    chunk_ = reader_.peek().substr(0, 256UZ << 10);
    reader_.consume(chunk_.size());
    std::ranges::replace(chunk_, '\r', '\n');
    return chunk_;
  }

 private:
  ByteReader& reader_;
  std::string chunk_;
};

// A row that starts with one of these is invalid, and must not be skipped as a comment.
bool starts_with_spreadsheet_error(std::string_view text) {
  constexpr std::string_view kErrors[] = {"#N/A",  "#VALUE!", "#DIV/0!", "#REF!",
                                          "#NUM!", "#NAME?",  "#NULL!"};
  return std::ranges::any_of(kErrors,
                             [&](std::string_view error) { return text.starts_with(error); });
}

}  // namespace

bool LineSyntax::is_blank(std::string_view line) const {
  const auto first = std::ranges::find_if_not(
      line, [&](char c) { return is_space(c) || c == separator || (has_quotes && c == '"'); });
  const std::string_view content(first, line.end());
  if (content.empty()) return true;
  return has_comments && (content.starts_with('#') || content.starts_with("//")) &&
         !starts_with_spreadsheet_error(content);
}

LineReader::LineReader(const ReaderContext& context, const LineSyntax& syntax,
                       std::uint64_t first_line)
    : syntax_(syntax),
      translator_(syntax.terminator == '\r' ? std::make_unique<CrTranslator>(context.reader)
                                            : nullptr),
      reader_(translator_ ? translated_reader_.emplace(*translator_, UINT64_MAX, context.workers)
                          : context.reader),
      line_number_(first_line) {}

std::vector<TextChunk> LineReader::take_chunks(std::uint64_t first_row, std::uint64_t max_rows) {
  std::vector<TextChunk> chunks;
  for (std::string_view lines = reader_.peek_lines(kMaxRowBytes); !lines.empty() && max_rows > 0;) {
    const TextChunk& chunk = chunks.emplace_back(take_chunk(lines, first_row, max_rows));
    reader_.consume(chunk.text.size());
    lines.remove_prefix(chunk.text.size());
    first_row += chunk.rows;
    max_rows -= chunk.rows;
  }
  return chunks;
}

std::string_view LineReader::take_row() {
  while (true) {
    const std::string_view line = reader_.peek_line(kMaxRowBytes);
    reader_.consume(line.size());
    if (line.empty() || account_line(line)) return line;
  }
}

bool LineReader::skip_row() {
  while (true) {
    const std::string_view bytes = reader_.peek();
    if (bytes.empty()) return false;
    if (!syntax_.is_blank(bytes.substr(0, bytes.find('\n')))) break;
    const std::string_view line = reader_.peek_line(kMaxRowBytes);
    reader_.consume(line.size());
    if (account_line(line)) return true;
  }
  for (std::size_t end = std::string_view::npos;
       end == std::string_view::npos && !reader_.peek().empty();) {
    const std::string_view bytes = reader_.peek();
    end = bytes.find('\n');
    reader_.consume(end == std::string_view::npos ? bytes.size() : end + 1);
  }
  ++row_count_;
  ++line_number_;
  return true;
}

TextChunk LineReader::take_chunk(std::string_view lines, std::uint64_t first_row,
                                 std::uint64_t max_rows) {
  // About 0.1 ms of parsing, so that several workers can share one 256 KiB message.
  constexpr std::size_t kChunkBytes = 64UZ << 10;
  lines = lines.substr(0, lines.find('\n', std::min(kChunkBytes, lines.size()) - 1) + 1);
  const std::uint64_t first_line = line_number_;
  const std::optional<std::size_t> count = count_numeric_lines(lines);
  if (count && *count <= max_rows && lines.size() <= kMaxRowBytes) {
    line_number_ += *count;
    row_count_ += *count;
    return {lines, first_line, first_row, *count};
  }
  std::size_t size = 0, rows = 0;
  while (size < lines.size() && rows < max_rows) {
    const std::size_t start = std::exchange(size, lines.find('\n', size) + 1);
    rows += account_line(lines.substr(start, size - start));
  }
  return {lines.substr(0, size), first_line, first_row, rows};
}

// Applies the limits to `line`, and returns whether it is a row.
bool LineReader::account_line(std::string_view line) {
  // Allows a blank or comment line after every row.
  constexpr std::uint64_t kBlankBytesPerRow = 64;
  if (line.size() > kMaxRowBytes) {
    throw_error<LimitError>("line {}: the row is over the limit of {} bytes a point", line_number_,
                            kMaxRowBytes);
  }
  const bool is_row = !syntax_.is_blank(line);
  row_count_ += is_row;
  blank_bytes_ += is_row ? 0 : line.size();
  if (blank_bytes_ > kMaxPaddingBytes + kBlankBytesPerRow * row_count_) {
    throw_error<LimitError>("line {}: the blank lines are over the limit of {} bytes", line_number_,
                            kMaxPaddingBytes);
  }
  ++line_number_;
  return is_row;
}

}  // namespace pcqa::io
