#include "core/io/ply/ply_reader.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/io/errors.h"
#include "core/io/records/header_tokenizer.h"
#include "core/io/records/record_reader.h"

namespace pcqa::io {
namespace {

// Each of these is also known by ScalarType::get_name().
constexpr std::pair<std::string_view, ScalarType> kPlyTypes[] = {
    {"char", {ScalarType::kSigned, 1}},
    {"uchar", {ScalarType::kUnsigned, 1}},
    {"short", {ScalarType::kSigned, 2}},
    {"ushort", {ScalarType::kUnsigned, 2}},
    {"int", {ScalarType::kSigned, 4}},
    {"uint", {ScalarType::kUnsigned, 4}},
    {"int64", {ScalarType::kSigned, 8}},
    {"uint64", {ScalarType::kUnsigned, 8}},
    {"bool", kUint8},
    {"half", {ScalarType::kFloat, 2}},
    {"float", {ScalarType::kFloat, 4}},
    {"double", {ScalarType::kFloat, 8}}};

ScalarType parse_ply_type(const HeaderTokenizer& lines, std::size_t token) {
  const std::string_view name = lines.get_tokens()[token];
  for (const auto& [classic_name, type] : kPlyTypes) {
    if (name == classic_name || name == type.get_name()) return type;
  }
  lines.reject_line(quote_text(name) + " is not a PLY type");
}

// Returns the byte order of the body.
std::endian read_ply_format(const HeaderTokenizer& lines, RecordLayout& layout) {
  const std::string_view name = lines.get_tokens().size() > 1 ? lines.get_tokens()[1] : "";
  if (name == "ascii") {
    layout.format = "PLY, ASCII";
    layout.traits.is_text = true;
  } else if (name == "binary_little_endian") {
    layout.format = "PLY, binary little-endian";
  } else if (name == "binary_big_endian") {
    layout.format = "PLY, binary big-endian";
    return std::endian::big;
  } else {
    lines.reject_line(quote_text(name) + " is not a PLY format");
  }
  return std::endian::little;
}

Element read_ply_element(const HeaderTokenizer& lines) {
  lines.expect_token_count(3, "element NAME COUNT");
  return {std::string(lines.get_tokens()[1]), lines.parse_count(2), {}};
}

// Some tools name a property after a user's label, which may contain spaces.
Property read_ply_property(const HeaderTokenizer& lines) {
  const auto& tokens = lines.get_tokens();
  const bool is_list = tokens.size() > 1 && tokens[1] == "list";
  const std::size_t name_at = is_list ? 4 : 2;
  if (tokens.size() <= name_at) lines.reject_line("expected 'property [list TYPE] TYPE NAME'");
  return {.name = std::string(tokens[name_at].begin(), tokens.back().end()),
          .type = parse_ply_type(lines, name_at - 1),
          .list_length = is_list ? std::optional(parse_ply_type(lines, 2)) : std::nullopt};
}

void partition_ply_elements(std::vector<Element> elements, RecordLayout& layout) {
  const auto is_vertex = [](const Element& element) { return element.name == "vertex"; };
  const auto vertex = std::ranges::find_if(elements, is_vertex);
  if (vertex == elements.end()) throw_error("the file has no 'vertex' element, so no x, y and z");
  if (std::any_of(vertex + 1, elements.end(), is_vertex))
    throw_error("the file has two 'vertex' elements");
  std::move(elements.begin(), vertex, std::back_inserter(layout.before));
  layout.points = std::move(*vertex);
  std::move(vertex + 1, elements.end(), std::back_inserter(layout.after));
}

RecordLayout read_ply_header(HeaderTokenizer& lines) {
  RecordLayout layout;
  std::vector<Element> elements;
  std::endian order = std::endian::little;
  for (std::size_t declarations = 0;;) {
    if (!lines.advance_line()) throw_error("the file is truncated: the header has no 'end_header'");
    const std::string_view keyword = lines.get_keyword();
    if (keyword == "end_header") break;
    if (keyword == "element" || keyword == "property") check_declaration_count(++declarations);
    if (keyword == "format") {
      order = read_ply_format(lines, layout);
    } else if (keyword == "element") {
      elements.push_back(read_ply_element(lines));
    } else if (keyword == "property") {
      if (elements.empty()) lines.reject_line("a property comes before any element");
      elements.back().properties.push_back(read_ply_property(lines));
    } else if (!keyword.starts_with("comment") && keyword != "obj_info") {
      lines.reject_line(quote_text(keyword) +
                        " is not a PLY keyword, and 'end_header' has not come");
    }
  }
  if (layout.format.empty()) throw_error("the header has no 'format' line");
  for (Element& element : elements) {
    for (Property& property : element.properties) property.order = order;
  }
  partition_ply_elements(std::move(elements), layout);
  layout.header_lines = lines.get_line_number();
  layout.line_terminator = lines.get_line_terminator();
  return layout;
}

}  // namespace

bool has_ply_signature(ByteReader& reader) { return peek_first_keyword(reader) == "ply"; }

std::unique_ptr<FormatReader> open_ply_reader(const ReaderContext& context) {
  HeaderTokenizer lines(context.reader, context.options.limits);
  lines.advance_line();  // To the signature.
  return open_record_reader(context, read_ply_header(lines));
}

}  // namespace pcqa::io
