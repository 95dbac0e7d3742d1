#include "core/io/npy/npy_header.h"

#include <charconv>
#include <utility>

#include "core/io/errors.h"
#include "core/io/records/header_tokenizer.h"
#include "core/io/records/number_parser.h"
#include "core/io/records/record_layout.h"

namespace pcqa::io {
namespace {

// Reads the Python literals that NumPy writes into a header.
class LiteralParser {
 public:
  explicit LiteralParser(std::string_view text) : text_(text) {}

  bool peek_token(std::string_view token) {
    while (!text_.empty() && is_space(text_.front())) text_.remove_prefix(1);
    return text_.starts_with(token);
  }

  bool accept_token(std::string_view token) {
    const bool is_next = peek_token(token);
    if (is_next) text_.remove_prefix(token.size());
    return is_next;
  }

  void expect_token(std::string_view token) {
    if (!accept_token(token)) reject_text(quote_text(token));
  }

  std::string_view parse_string() {
    accept_token("u");  // Python 2.
    const char quote = peek_token("\"") ? '"' : '\'';
    const std::size_t end = text_.find(quote, 1);
    if (!text_.starts_with(quote) || end == std::string_view::npos) reject_text("a string");
    return std::exchange(text_, text_.substr(end + 1)).substr(1, end - 1);
  }

  // Calls `parse_item` for each item between the brackets.
  template <typename ParseItem>
  void parse_items(std::string_view opening, std::string_view closing,
                   const ParseItem& parse_item) {
    expect_token(opening);
    for (std::size_t count = 1; !accept_token(closing); ++count) {
      check_declaration_count(count);
      parse_item();
      if (!peek_token(closing)) expect_token(",");
    }
  }

  std::vector<std::uint64_t> parse_shape() {
    std::vector<std::uint64_t> shape;
    parse_items("(", ")", [&] {
      const auto [end, error] = std::from_chars(text_.begin(), text_.end(), shape.emplace_back());
      if (error != std::errc{}) reject_text("a size");
      text_ = {end, text_.end()};
      accept_token("L");  // Python 2.
    });
    return shape;
  }

 private:
  [[noreturn]] void reject_text(std::string_view expected) const {
    throw_error("the NumPy header is invalid: expected {} at {}", expected, quote_text(text_));
  }

  std::string_view text_;
};

// Parses a type such as "<f4". A type that is not a number becomes an unnamed array of bytes.
Property parse_dtype(std::string_view dtype, std::string name) {
  std::string_view rest = dtype;
  const std::endian order = rest.starts_with('>') ? std::endian::big : std::endian::little;
  if (rest.find_first_of("<>|=") == 0) rest.remove_prefix(1);
  if (rest.starts_with('O')) {
    throw_error(
        "the file is a NumPy object array, which pcqa never unpickles; save a numeric array");
  }
  std::uint32_t size = 0;
  if (rest.empty() || std::from_chars(rest.begin() + 1, rest.end(), size).ec != std::errc{} ||
      size > kMaxRowBytes) {
    throw_error("{} is not a supported NumPy type", quote_text(dtype));
  }
  const char kind = rest.front();
  const ScalarType type{kind == 'f'   ? ScalarType::kFloat
                        : kind == 'i' ? ScalarType::kSigned
                                      : ScalarType::kUnsigned,
                        static_cast<std::uint8_t>(size)};
  if (std::string_view("biuf").contains(kind) && size <= 8 && type.is_valid()) {
    return {.name = std::move(name), .type = type, .order = order};
  }
  return {.name = "", .type = kUint8, .count = kind == 'U' ? 4 * size : size};
}

// The names of the components of a vector field, or nothing if its name is unknown.
std::span<const std::string_view> get_component_names(std::string_view field) {
  static constexpr std::string_view kPosition[] = {"x", "y", "z"},
                                    kColour[] = {"red", "green", "blue", "alpha"},
                                    kNormal[] = {"nx", "ny", "nz"};
  if (field == "xyz" || field == "pos") return kPosition;
  if (field.ends_with('s')) field.remove_suffix(1);
  if (field == "position" || field == "point") return kPosition;
  if (field == "rgb" || field == "rgba" || field == "color" || field == "colour") return kColour;
  if (field == "normal") return kNormal;
  return {};
}

// Parses ('name', 'type') or ('name', 'type', shape).
void parse_field(LiteralParser& parser, std::vector<Property>& fields) {
  parser.expect_token("(");
  std::string name = to_lower_case(std::string(parser.parse_string()));
  parser.expect_token(",");
  if (parser.peek_token("["))
    throw_error("the NumPy field {} is a nested structure; save a flat one", quote_text(name));
  Property field = parse_dtype(parser.parse_string(), std::move(name));
  if (parser.accept_token(",") && parser.peek_token("(")) {
    for (const std::uint64_t size : parser.parse_shape()) {
      if (size > kMaxRowBytes || field.count * size > kMaxRowBytes) {
        throw_error<LimitError>("field {} is over the limit of {} bytes a point",
                                quote_text(field.name), kMaxRowBytes);
      }
      field.count *= size;
    }
  }
  parser.expect_token(")");

  const auto component_names = get_component_names(field.name);
  if (field.count < 3 || field.count > component_names.size())
    return fields.push_back(std::move(field));
  for (const std::string_view component : component_names.first(field.count)) {
    fields.push_back({.name = std::string(component), .type = field.type, .order = field.order});
  }
}

void parse_entry(LiteralParser& parser, NpyHeader& header) {
  const std::string_view key = parser.parse_string();
  parser.expect_token(":");
  if (key == "shape") {
    header.shape = parser.parse_shape();
  } else if (key == "fortran_order") {
    header.is_fortran_order = parser.accept_token("True");
    if (!header.is_fortran_order) parser.expect_token("False");
  } else if (key != "descr" || !header.fields.empty()) {
    throw_error("the NumPy header is invalid: its key {} is unknown or repeated", quote_text(key));
  } else if (parser.peek_token("[")) {
    header.is_structured = true;
    parser.parse_items("[", "]", [&] { parse_field(parser, header.fields); });
  } else {
    const std::string_view dtype = parser.parse_string();
    const Property& element = header.fields.emplace_back(parse_dtype(dtype, "element"));
    if (element.name.empty())
      throw_error("the NumPy array has the type {}, which is not a supported number type",
                  quote_text(dtype));
  }
}

}  // namespace

NpyHeader read_npy_header(ByteReader& reader, const InputLimits& limits) {
  const auto peek_header = [&](std::size_t size) {
    const std::string_view bytes = reader.peek_exactly(size);
    if (bytes.size() < size) throw_error("the file is truncated: it ends in the NumPy header");
    return bytes;
  };
  const std::string_view start = peek_header(12);
  const int version = load_scalar<std::uint8_t>(&start[6]);
  if (version < 1 || version > 3)
    throw_error("the file has NumPy format version {}, but only 1 to 3 are read", version);
  const std::size_t text_bytes =
      version == 1 ? load_scalar<std::uint16_t>(&start[8]) : load_scalar<std::uint32_t>(&start[8]);
  check_header_size(text_bytes, limits);
  reader.consume(version == 1 ? 10 : 12);

  NpyHeader header;
  LiteralParser parser(peek_header(text_bytes));
  parser.parse_items("{", "}", [&] { parse_entry(parser, header); });
  reader.consume(text_bytes);
  if (header.fields.empty()) throw_error("the NumPy header is invalid: it declares no type");
  return header;
}

}  // namespace pcqa::io
