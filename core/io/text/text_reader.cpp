#include "core/io/text/text_reader.h"

#include <algorithm>

#include "core/io/errors.h"
#include "core/io/records/header_tokenizer.h"
#include "core/io/records/token_scanner.h"
#include "core/io/text/decimal_mark_detector.h"
#include "core/io/text/text_layout.h"

namespace pcqa::io {
namespace {

constexpr std::size_t kTextSampleBytes = 256UZ << 10;

struct TextSample {
  std::string_view lines;
  char terminator;
  bool is_whole_file;
};

TextSample peek_text_sample(ByteReader& reader) {
  const char terminator = peek_line_terminator(reader);
  const std::string_view bytes = reader.peek_exactly(kTextSampleBytes);
  const bool is_whole_file = bytes.size() < kTextSampleBytes;
  return {is_whole_file ? bytes : bytes.substr(0, bytes.rfind(terminator) + 1), terminator,
          is_whole_file};
}

// Parses one chunk. Rows of plain numbers take the vectorised path of ASCII PLY, on a normalised
// copy of the text. Any other line is split into fields, which also gives the error messages.
class DelimitedChunkParser {
 public:
  DelimitedChunkParser(const TextLayout& layout, std::span<const Property> properties)
      : layout_(layout), properties_(properties) {}

  void parse_chunk(const TextChunk& chunk, RowSink& sink) {
    std::string_view text = chunk.text;
    const TextDialect& dialect = layout_.dialect;
    if (dialect.separator != ' ' || dialect.has_decimal_comma) {
      normalized_ = normalize_separators(chunk.text, dialect.separator, dialect.has_decimal_comma);
      text = normalized_;
    }
    const std::vector<std::uint64_t> marks = mark_tokens(text);
    TokenScanner tokens(text.data(), marks);
    const bool uses_fast_path = !layout_.has_text_columns;
    std::uint64_t line_number = chunk.first_line;
    std::size_t line_start = 0;
    RowBlock block;
    for (std::size_t done = 0; done < chunk.rows; done += block.rows) {
      block.first_row = chunk.first_row + done;
      block.rows = std::min(RowBlock::kMaxRows, chunk.rows - done);
      for (std::size_t row = 0; row < block.rows; ++line_number) {
        const char* token = tokens.next();
        bool is_row = uses_fast_path && parse_plain_row(tokens, token, text.end(), block, row);
        if (!is_row) [[unlikely]] {
          while (*token != '\n') token = tokens.next();
          is_row = parse_line(chunk.text.substr(line_start, token - text.data() - line_start),
                              line_number, block, row);
        }
        line_start = token + 1 - text.data();
        row += is_row;
      }
      sink.store_block(block);
    }
  }

 private:
  // Advances `token`, but not beyond the end of its line. Returns false unless the line consists of
  // one number for each property.
  [[gnu::always_inline]] bool parse_plain_row(TokenScanner& tokens, const char*& token,
                                              const char* end, RowBlock& block,
                                              std::size_t row) const {
    for (const Property& property : properties_) {
      double value = 0;
      if (end - token < kShortDecimalBytes || !parse_short_decimal(token, value)) [[unlikely]] {
        const std::optional<double> number = parse_number(get_token(token));
        if (!number) return false;
        value = *number;
      }
      block.columns[property.column][row] = value;
      token = tokens.next();
    }
    return *token == '\n';
  }

  // Returns false for a blank line. Throws InputError for an invalid row.
  [[gnu::noinline]] bool parse_line(std::string_view line, std::uint64_t line_number,
                                    RowBlock& block, std::size_t row) {
    if (layout_.dialect.is_blank(line)) return false;
    split_fields(line, layout_.dialect.separator, fields_);
    const bool may_end_with_empty_cells =
        layout_.has_header_row && layout_.dialect.separator != ' ';
    if (fields_.size() > properties_.size() ||
        (fields_.size() < properties_.size() && !may_end_with_empty_cells)) {
      throw_error("line {}: the row is too {}: it has {} values, but the file has {} columns",
                  line_number, fields_.size() < properties_.size() ? "short" : "long",
                  fields_.size(), properties_.size());
    }
    fields_.resize(properties_.size());
    for (std::size_t index = 0; index < properties_.size(); ++index) {
      const Property& property = properties_[index];
      if (property.column == kUnused) continue;
      const std::optional<double> number = layout_.dialect.parse_field(fields_[index]);
      if (!number) {
        throw_error("line {}: {} is {}, which is not a number{}", line_number,
                    quote_text(property.name), quote_text(fields_[index]),
                    layout_.dialect.has_decimal_comma ? " with a decimal comma" : "");
      }
      block.columns[property.column][row] = *number;
    }
    return true;
  }

  const TextLayout& layout_;
  const std::span<const Property> properties_;
  std::string normalized_;
  std::vector<std::string_view> fields_;
};

class DelimitedTextReader final : public FormatReader {
 public:
  explicit DelimitedTextReader(const ReaderContext& context) : context_(context) {
    const TextSample sample = peek_text_sample(context.reader);
    layout_ = detect_text_layout(sample.lines, sample.terminator);
    const InputLimits& limits = context.options.limits;
    check_header_size(layout_.preamble_bytes, limits);
    for (const std::string& name : layout_.column_names)
      properties_.push_back({.name = name, .type = kFloat64});
    if (layout_.point_count) {
      check_declared_size(*layout_.point_count, properties_.size(), limits);
      estimated_rows_ = *layout_.point_count;
    } else {
      const std::string_view body = sample.lines.substr(layout_.preamble_bytes);
      const std::size_t line_count = std::ranges::count(body, sample.terminator) + 1;
      // The margin allows for later rows that are shorter than the first.
      estimated_rows_ =
          estimate_row_count(line_count + (sample.is_whole_file ? 0 : line_count / 16), body.size(),
                             sample.is_whole_file, context.options);
    }
    context.reader.consume(layout_.preamble_bytes);
  }

  std::string get_description() const override {
    return layout_.point_count ? "text, PTS" : "text";
  }
  FormatTraits get_traits() const override {
    return {.is_text = true, .declares_types = false, .declares_row_count = false};
  }
  std::uint64_t get_row_count() const override { return estimated_rows_; }
  std::span<Property> get_properties() override { return properties_; }

  void read_rows(RowSink& sink, const Workers& /*workers*/) override {
    LineReader lines(context_, layout_.dialect, layout_.preamble_lines + 1);
    if (layout_.point_count) {
      read_pts_scans(lines, sink);
    } else {
      read_section(lines, UINT64_MAX, sink);
    }
    decimal_mark_.check_unambiguous();
  }

  std::vector<Finding> get_findings() const override { return layout_.findings; }

 private:
  // A PTS file may contain several scans, each after its own count line.
  void read_pts_scans(LineReader& lines, RowSink& sink) {
    for (std::optional<std::uint64_t> count = layout_.point_count;;) {
      if (const std::uint64_t rows = read_section(lines, *count, sink); rows < *count) {
        throw_error(
            "the file is truncated: it ends after {} of the {} rows that its count line declares",
            rows, *count);
      }
      const std::string_view line = lines.take_row();
      if (line.empty()) return;
      count = parse_count_line(line);
      if (!count)
        throw_error("line {}: there are more rows than the count line declares",
                    lines.get_line_number() - 1);
    }
  }

  // Reads up to `max_rows` rows, and returns their number.
  std::uint64_t read_section(LineReader& lines, std::uint64_t max_rows, RowSink& sink) {
    const std::uint64_t first_row = row_count_;
    while (row_count_ - first_row < max_rows) {
      const std::vector<TextChunk> chunks =
          lines.take_chunks(row_count_, max_rows - (row_count_ - first_row));
      if (chunks.empty()) break;
      row_count_ = chunks.back().first_row + chunks.back().rows;
      sink.reserve_rows(row_count_);
      for (const TextChunk& chunk : chunks)
        decimal_mark_.inspect_chunk(chunk, properties_, layout_.dialect);
      for_each_with_ordered_errors(chunks.size(), context_.workers, [&](std::size_t i) {
        DelimitedChunkParser(layout_, properties_).parse_chunk(chunks[i], sink);
      });
    }
    return row_count_ - first_row;
  }

  const ReaderContext context_;
  TextLayout layout_;
  DecimalMarkDetector decimal_mark_;
  std::vector<Property> properties_;
  std::uint64_t estimated_rows_ = 0;
  std::uint64_t row_count_ = 0;
};

}  // namespace

bool has_text_signature(ByteReader& reader) {
  const TextSample sample = peek_text_sample(reader);
  return has_text_rows(sample.lines, sample.terminator);
}

std::unique_ptr<FormatReader> open_text_reader(const ReaderContext& context) {
  return std::make_unique<DelimitedTextReader>(context);
}

}  // namespace pcqa::io
