#include "core/io/text/text_layout.h"

#include <algorithm>
#include <charconv>
#include <ranges>
#include <utility>

#include "core/io/attributes/column_inference.h"
#include "core/io/errors.h"
#include "core/io/records/header_tokenizer.h"

namespace pcqa::io {
namespace {

// In order of preference.
constexpr std::string_view kSeparators = ";|\t ,";
constexpr std::size_t kMaxTitleLines = 100;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_delimiter(char c) { return is_space(c) || kSeparators.contains(c) || c == '"'; }

// Also accepts malformed numbers, such as "1.234,5", so that their row is reported and is not
// skipped as a title.
bool resembles_number(std::string_view field) {
  return parse_number(field) ||
         (!field.empty() && is_digit(field.back()) &&
          field.find_first_not_of("0123456789.,+-eE'") == std::string_view::npos);
}

struct SplitLine {
  char separator = ' ';
  std::vector<std::string_view> fields;
  std::size_t number_count = 0;

  SplitLine(std::string_view line, char field_separator) : separator(field_separator) {
    split_fields(line, separator, fields);
    number_count = std::ranges::count_if(fields, resembles_number);
  }
};

// Chooses the separator that gives the most numbers, and then the fewest other fields.
SplitLine split_as_numbers(std::string_view line) {
  std::optional<SplitLine> best;
  for (const char separator : kSeparators) {
    SplitLine split(line, separator);
    if (!best || split.number_count > best->number_count ||
        (split.number_count == best->number_count && split.fields.size() < best->fields.size())) {
      best = std::move(split);
    }
  }
  return std::move(*best);
}

struct HeaderRow {
  char separator;
  std::vector<std::string> names;
  std::uint64_t line_number;
};

std::string_view remove_comment_marks(std::string_view line) {
  return line.substr(std::min(line.size(), line.find_first_not_of("#/% ")));
}

std::optional<HeaderRow> parse_header_row(std::string_view line, std::uint64_t line_number) {
  line = remove_comment_marks(line);
  // The comma precedes whitespace here, since a heading may contain spaces.
  for (const char separator : std::string_view(";|\t, ")) {
    std::vector<std::string_view> headings;
    split_fields(line, separator, headings);
    // Between spaces, a unit such as "(m)" belongs to the preceding heading.
    if (separator == ' ')
      std::erase_if(headings,
                    [](std::string_view heading) { return heading.find_first_of("([") == 0; });
    std::vector<std::string> names = normalize_headings(headings);
    if (std::ranges::all_of(std::array{"x", "y", "z"},
                            [&](const char* axis) { return std::ranges::contains(names, axis); })) {
      return HeaderRow{separator, std::move(names), line_number};
    }
  }
  return std::nullopt;
}

// The lines before the first row.
struct Preamble {
  std::size_t bytes = 0;
  std::uint64_t line_count = 0;
  std::string_view first_row;
  std::string_view last_title;
  std::string_view last_remark;  // The last title or comment.
  std::optional<HeaderRow> header;
  std::vector<std::uint64_t> counts;
};

bool is_data_row(const SplitLine& line, bool follows_header) {
  if (line.number_count < 2) return false;
  return line.number_count + 1 >= line.fields.size() ||
         (follows_header && line.number_count >= 3) ||
         (resembles_number(line.fields[0]) && resembles_number(line.fields[1]));
}

// Whether `line` is a title with numbers, such as "Scan 2024 01 15": it starts with a word, and the
// first line of `rest` is a row of another length. With the same length, it is an invalid row.
bool is_numbered_title(const SplitLine& line, std::string_view rest, char terminator) {
  if (resembles_number(line.fields.front())) return false;
  std::string_view next_line;
  while (!rest.empty() && std::ranges::all_of(next_line, is_delimiter))
    next_line = take_line(rest, terminator);
  const SplitLine row = split_as_numbers(next_line);
  return row.number_count >= 3 && row.number_count == row.fields.size() &&
         row.fields.size() != line.fields.size();
}

std::optional<Preamble> find_preamble(std::string_view lines, char terminator) {
  Preamble preamble;
  std::size_t title_count = 0;
  for (std::string_view rest = lines; !rest.empty() && title_count <= kMaxTitleLines;
       ++preamble.line_count) {
    preamble.bytes = lines.size() - rest.size();
    const std::string_view line = take_line(rest, terminator);
    if (std::ranges::any_of(line, [](char c) { return c >= 0 && c < '\t'; }))
      break;  // Binary data.
    if (std::ranges::all_of(line, is_delimiter)) continue;
    // A label in the first column may start like a comment.
    const bool may_have_label = preamble.header && preamble.header->names.front() != "x" &&
                                preamble.header->separator != ' ';
    const bool is_comment = LineSyntax{.has_comments = !may_have_label}.is_blank(line);
    if (!is_comment) {
      const SplitLine split = split_as_numbers(line);
      const bool follows_header = preamble.header.has_value();
      if (is_data_row(split, follows_header) &&
          (follows_header || !is_numbered_title(split, rest, terminator))) {
        preamble.first_row = line;
        return preamble;
      }
    }
    title_count += !is_comment;
    if (const auto count = parse_count_line(line)) {
      preamble.counts.push_back(*count);
    } else if (auto header = parse_header_row(line, preamble.line_count + 1)) {
      preamble.header = std::move(header);
    } else {
      preamble.last_remark = line;
      if (!is_comment) preamble.last_title = line;
    }
  }
  return std::nullopt;
}

// pandas writes the headings 0, 1, 2 ... for a table without column names, and by default an empty
// one before them for its row index.
struct NumberedRow {
  std::size_t heading_count;
  bool has_row_index;
  bool is_header;  // Otherwise it may also be a point.
};

// `lines` start with `row`. Returns nothing unless its values are 0, 1, 2 ... and a row follows.
std::optional<NumberedRow> parse_numbered_row(const SplitLine& row, std::string_view lines,
                                              char terminator) {
  const bool starts_with_empty_cell = row.fields.front().empty();
  const auto headings = std::span(row.fields).subspan(starts_with_empty_cell ? 1 : 0);
  for (std::size_t column = 0; column < headings.size(); ++column) {
    if (headings[column] != std::to_string(column)) return std::nullopt;
  }
  const bool is_indented = is_space(take_line(lines, terminator).front());
  const SplitLine next_row(take_line(lines, terminator), row.separator);
  if (next_row.fields.empty()) return std::nullopt;
  // Splitting at whitespace leaves no empty cell.
  const bool has_row_index =
      starts_with_empty_cell || (is_indented && next_row.fields.size() == headings.size() + 1);
  const bool has_only_fractions = std::ranges::all_of(next_row.fields, [](std::string_view field) {
    return field.find_first_of(".,") != std::string_view::npos;
  });
  return NumberedRow{
      headings.size(), has_row_index,
      has_row_index || (row.separator != ' ' && (headings.size() > 3 || has_only_fractions))};
}

// Whether `line` may name the columns of `row`. The order of three columns does not matter.
bool resembles_header(std::string_view line, const SplitLine& row) {
  const SplitLine headings(remove_comment_marks(line), row.separator);
  return row.fields.size() > 3 && headings.fields.size() == row.fields.size() &&
         headings.number_count == 0;
}

// Returns the header's names if it describes `row`. A line that only mentions x, y and z is a
// title.
std::optional<std::vector<std::string>> match_header(const Preamble& preamble,
                                                     const SplitLine& row) {
  const bool is_delimited = !is_space(row.separator);
  if (!preamble.header) {
    if (is_delimited &&
        SplitLine(preamble.last_title, row.separator).fields.size() == row.fields.size()) {
      throw_error("the header row {} has no columns x, y and z", quote_text(preamble.last_title));
    }
    return std::nullopt;
  }
  const HeaderRow& header = *preamble.header;
  // A delimited row may end with empty cells.
  const bool may_be_shorter = header.separator == row.separator && row.separator != ' ';
  if (header.names.size() == row.fields.size() ||
      (may_be_shorter && header.names.size() > row.fields.size()))
    return header.names;
  if (header.names.front() != "x" && !may_be_shorter) return std::nullopt;
  throw_error("line {} has {} values, but the header row in line {} has {} columns",
              preamble.line_count + 1, row.fields.size(), header.line_number, header.names.size());
}

}  // namespace

std::optional<std::uint64_t> parse_count_line(std::string_view line) {
  std::uint64_t count = 0;
  const auto [end, error] =
      std::from_chars(std::ranges::find_if_not(line, is_delimiter), line.end(), count);
  if (error != std::errc{} || !std::all_of(end, line.end(), is_delimiter)) return std::nullopt;
  return count;
}

bool has_text_rows(std::string_view lines, char terminator) {
  return find_preamble(lines, terminator).has_value();
}

TextLayout detect_text_layout(std::string_view lines, char terminator) {
  const Preamble preamble = *find_preamble(lines, terminator);
  if (preamble.counts.size() > 1) {
    throw_error(
        "the file starts with several count lines like a PTX scan, which pcqa does not read; "
        "convert it to LAZ or PLY with CloudCompare");
  }
  SplitLine first_row = split_as_numbers(preamble.first_row);
  if (preamble.header) {
    SplitLine alternative(preamble.first_row, preamble.header->separator);
    if (alternative.number_count >= 3 && alternative.fields.size() == preamble.header->names.size())
      first_row = std::move(alternative);
  }
  check_declaration_count(first_row.fields.size());

  TextLayout layout;
  layout.dialect = {{terminator, first_row.separator, /*has_quotes=*/true, /*has_comments=*/true}};
  layout.preamble_bytes = preamble.bytes;
  layout.preamble_lines = preamble.line_count;
  if (!preamble.counts.empty()) layout.point_count = preamble.counts.front();

  if (auto names = match_header(preamble, first_row)) {
    layout.column_names = std::move(*names);
    layout.has_header_row = true;
    layout.has_text_columns = first_row.number_count < layout.column_names.size();
    layout.dialect.has_comments =
        !first_row.fields.empty() && resembles_number(first_row.fields.front());
    return layout;
  }
  std::string_view body = lines.substr(preamble.bytes);
  const std::optional<NumberedRow> numbered_row =
      layout.point_count ? std::nullopt : parse_numbered_row(first_row, body, terminator);
  if (numbered_row && numbered_row->is_header) {
    take_line(body, terminator);
    layout.preamble_bytes = lines.size() - body.size();
    ++layout.preamble_lines;
  } else if (numbered_row) {
    layout.findings.push_back(
        {"columns_ambiguous",
         fmt::format(
             "{} was read as a point, but may be pandas' default headings; name the columns",
             quote_text(preamble.first_row))});
  }
  // Without names, an empty cell cannot be told from the runs of tabs that align columns.
  if (is_space(first_row.separator)) layout.dialect.separator = ' ';
  const std::size_t column_count =
      numbered_row ? numbered_row->heading_count : first_row.fields.size();
  layout.column_names = infer_column_names(column_count, layout.point_count.has_value());
  if (numbered_row && numbered_row->has_row_index)
    layout.column_names.emplace(layout.column_names.begin());
  if (column_count == 7 && !layout.point_count) {
    layout.findings.push_back(
        {"column_ignored",
         "columns 4 to 6 were read as colour and column 7 was ignored; add a header row to "
         "name the columns"});
  }
  if (resembles_header(preamble.last_remark, first_row)) {
    layout.findings.push_back(
        {"columns_ambiguous",
         fmt::format("{} may be a header row, but has no columns x, y and z, so the first three "
                     "columns were read as the position",
                     quote_text(preamble.last_remark))});
  }
  return layout;
}

}  // namespace pcqa::io
