#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "core/io/format_reader.h"

namespace pcqa::io {

// Complete lines, each with its '\n', that contain `rows` rows and any number of blank lines.
struct TextChunk {
  std::string_view text;
  std::uint64_t first_line;
  std::uint64_t first_row;
  std::size_t rows;
};

// Defines the lines of a text body, and those that are not rows.
struct LineSyntax {
  char terminator = '\n';
  char separator = ' ';
  bool has_quotes = false;
  bool has_comments = false;  // Lines that start with "#" or "//".

  // Whether `line` is a comment, or has only whitespace, separators and quotes.
  bool is_blank(std::string_view line) const;
};

// Finds the rows of a text body on the calling thread, so that workers can parse chunks of them
// with known row numbers. Throws LimitError for an overlong row, and for excessive blank lines.
class LineReader {
 public:
  LineReader(const ReaderContext& context, const LineSyntax& syntax, std::uint64_t first_line);

  std::uint64_t get_line_number() const { return line_number_; }

  // Consumes the buffered lines, up to `max_rows` rows, which it numbers from `first_row`. Empty at
  // the end of the stream. The chunks are valid until the next call.
  std::vector<TextChunk> take_chunks(std::uint64_t first_row, std::uint64_t max_rows);

  // Consumes the next row, and returns it with its '\n'. Empty at the end of the stream.
  std::string_view take_row();

  // Consumes the next row, which may have any length. Returns false at the end of the stream.
  bool skip_row();

 private:
  TextChunk take_chunk(std::string_view lines, std::uint64_t first_row, std::uint64_t max_rows);
  bool account_line(std::string_view line);

  const LineSyntax syntax_;
  // For lines that end in CR, `reader_` refers to `translated_reader_`, which reads `translator_`.
  const std::unique_ptr<ByteSource> translator_;
  std::optional<ByteReader> translated_reader_;
  ByteReader& reader_;
  std::uint64_t line_number_;
  std::uint64_t row_count_ = 0;
  std::uint64_t blank_bytes_ = 0;
};

}  // namespace pcqa::io
