#include "core/io/pcd/pcd_reader.h"

#include <algorithm>
#include <array>
#include <bit>
#include <optional>
#include <utility>

#include "core/io/errors.h"
#include "core/io/pcd/compressed_body.h"
#include "core/io/records/header_tokenizer.h"
#include "core/io/records/record_reader.h"

namespace pcqa::io {
namespace {

// The header's lines, which may come in any order before DATA.
struct PcdEntries {
  std::vector<std::string> fields;
  std::vector<std::string> types;
  std::vector<std::uint64_t> sizes;
  std::vector<std::uint64_t> counts;
  std::optional<std::uint64_t> width;
  std::optional<std::uint64_t> height;
  std::optional<std::uint64_t> points;
};

std::vector<std::uint64_t> parse_pcd_counts(const HeaderTokenizer& lines) {
  std::vector<std::uint64_t> counts;
  for (std::size_t i = 1; i < lines.get_tokens().size(); ++i)
    counts.push_back(lines.parse_count(i));
  return counts;
}

std::uint64_t parse_pcd_count(const HeaderTokenizer& lines) {
  if (lines.get_tokens().size() != 2)
    lines.reject_line("expected one count after " + quote_text(lines.get_keyword()));
  return lines.parse_count(1);
}

void read_pcd_entry(const HeaderTokenizer& lines, PcdEntries& entries) {
  const std::string_view keyword = lines.get_keyword();
  if (keyword == "fields" || keyword == "columns") {
    entries.fields.assign(lines.get_tokens().begin() + 1, lines.get_tokens().end());
  } else if (keyword == "type") {
    entries.types.assign(lines.get_tokens().begin() + 1, lines.get_tokens().end());
  } else if (keyword == "size") {
    entries.sizes = parse_pcd_counts(lines);
  } else if (keyword == "count") {
    entries.counts = parse_pcd_counts(lines);
  } else if (keyword == "width") {
    entries.width = parse_pcd_count(lines);
  } else if (keyword == "height") {
    entries.height = parse_pcd_count(lines);
  } else if (keyword == "points") {
    entries.points = parse_pcd_count(lines);
  } else if (keyword != "version" && keyword != "viewpoint") {
    lines.reject_line(quote_text(keyword) + " is not a PCD keyword, and 'DATA' has not come");
  }
}

void read_pcd_encoding(const HeaderTokenizer& lines, RecordLayout& layout) {
  lines.expect_token_count(2, "DATA ascii|binary|binary_compressed");
  const std::string_view name = lines.get_tokens()[1];
  if (name == "ascii") {
    layout.format = "PCD, ASCII";
    layout.traits.is_text = true;
  } else if (name == "binary") {
    layout.format = "PCD, binary";
  } else if (name == "binary_compressed") {
    layout.format = "PCD, binary compressed";
  } else {
    lines.reject_line(quote_text(name) + " is not a PCD encoding");
  }
}

// Early versions of the format may leave a line out, which gives every field the default_value
// value.
template <typename T>
void complete_pcd_entry(std::vector<T>& values, std::string_view keyword, std::size_t fields,
                        const T& default_value) {
  if (values.empty()) values.assign(fields, default_value);
  if (values.size() != fields) {
    throw_error("the header has {} FIELDS but {} values of {}", fields, values.size(), keyword);
  }
}

ScalarType get_pcd_type(std::string_view field, std::string_view letter, std::uint64_t bytes) {
  if (std::has_single_bit(bytes) && bytes <= 8) {
    const auto size = static_cast<std::uint8_t>(bytes);
    if (letter == "i") return {ScalarType::kSigned, size};
    if (letter == "u") return {ScalarType::kUnsigned, size};
    if (letter == "f" && size >= 2) return {ScalarType::kFloat, size};
  }
  throw_error("field {} has TYPE {} and SIZE {}, which is no PCD type", quote_text(field),
              quote_text(letter), bytes);
}

std::vector<Property> make_pcd_properties(PcdEntries& entries) {
  const std::size_t fields = entries.fields.size();
  check_declaration_count(fields);
  complete_pcd_entry<std::string>(entries.types, "TYPE", fields, "f");
  complete_pcd_entry<std::uint64_t>(entries.sizes, "SIZE", fields, 4);
  complete_pcd_entry<std::uint64_t>(entries.counts, "COUNT", fields, 1);
  std::vector<Property> properties;
  properties.reserve(fields);
  for (std::size_t i = 0; i < fields; ++i) {
    const std::string& name = entries.fields[i];
    if (entries.counts[i] > kMaxRowBytes) {
      throw_error<LimitError>("field {} is over the limit of {} bytes a point", quote_text(name),
                              kMaxRowBytes);
    }
    properties.push_back({.name = name,
                          .type = get_pcd_type(name, entries.types[i], entries.sizes[i]),
                          .count = static_cast<std::uint32_t>(entries.counts[i])});
  }
  return properties;
}

std::uint64_t get_pcd_point_count(const PcdEntries& entries) {
  if (!entries.width) {
    if (!entries.points) throw_error("the header has neither POINTS nor WIDTH");
    return *entries.points;
  }
  const std::uint64_t height = entries.height.value_or(1);
  std::uint64_t cells = 0;
  if (__builtin_mul_overflow(*entries.width, height, &cells)) {
    throw_error<LimitError>("WIDTH {} times HEIGHT {} is over any limit", *entries.width, height);
  }
  // Some writers leave WIDTH and HEIGHT at zero.
  if (entries.points && cells != 0 && cells != *entries.points) {
    throw_error("WIDTH {} times HEIGHT {} is not POINTS {}", *entries.width, height,
                *entries.points);
  }
  return entries.points.value_or(cells);
}

}  // namespace

bool has_pcd_signature(ByteReader& reader) {
  constexpr std::array<std::string_view, 3> kFirstKeywords = {"version", "fields", "columns"};
  // If a number starts the next line, the keyword starts the title of a text file.
  return std::ranges::contains(kFirstKeywords, peek_first_keyword(reader)) &&
         peek_second_keyword(reader).find_first_of("0123456789+-.") != 0;
}

std::unique_ptr<FormatReader> open_pcd_reader(const ReaderContext& context) {
  HeaderTokenizer lines(context.reader, context.options.limits);
  PcdEntries entries;
  while (true) {
    if (!lines.advance_line()) throw_error("the file is truncated: the header has no 'DATA' line");
    if (lines.get_keyword() == "data") break;
    read_pcd_entry(lines, entries);
  }
  RecordLayout layout;
  read_pcd_encoding(lines, layout);
  layout.points = {"point", get_pcd_point_count(entries), make_pcd_properties(entries)};
  layout.header_lines = lines.get_line_number();
  layout.line_terminator = lines.get_line_terminator();
  const auto open_body =
      lines.get_tokens()[1] == "binary_compressed" ? open_compressed_body : open_record_reader;
  return open_body(context, std::move(layout));
}

}  // namespace pcqa::io
