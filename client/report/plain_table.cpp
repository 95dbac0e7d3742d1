#include "client/report/plain_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <set>
#include <tuple>

#include "client/analysis/results_schema.h"

namespace pcqa::report {
namespace {

// "D1 PSNR (dB)" and "d1-psnr" both give "d1_psnr".
std::string normalize_heading(std::string_view heading) {
  std::string key;
  for (const char character : csv::normalize_name(heading)) {
    const auto byte = static_cast<unsigned char>(character);
    if (byte >= 0x80 || std::isalnum(byte)) {
      key += character;
    } else if (!key.empty() && !key.ends_with('_')) {
      key += '_';
    }
  }
  for (const std::string_view suffix : {"_", "_db"}) {
    if (key.ends_with(suffix)) key.resize(key.size() - suffix.size());
  }
  return key;
}

bool is_missing_value(const std::string& cell) {
  constexpr auto kMarkers = std::to_array<std::string_view>({"", "-", "n/a", "na", "#n/a", "nan"});
  return cell.size() <= 4 && std::ranges::contains(kMarkers, csv::normalize_name(cell));
}

bool is_number(const std::string& cell) {
  return csv::parse_number(cell, csv::DecimalMark::kPoint) ||
         csv::parse_number(cell, csv::DecimalMark::kComma);
}

bool is_summary_label(const std::string& label) {
  csv::Row row;
  row.cells = {label};
  return csv::is_summary_row(row);
}

// Bits are counted in integers, so "250.000" may well have a thousands separator.
void check_bits_are_unambiguous(const TableCursor& row, ColumnIndex column) {
  const std::string& text = row.get_text(column);
  const std::size_t point = text.find('.');
  if (point == std::string::npos || point + 4 != text.size() || row.get_rate(column) >= 1000)
    return;
  row.throw_error(fmt::format(
      "the bits \"{}\" may have a thousands separator; write them as an integer", text));
}

}  // namespace

PlainTable::PlainTable(std::string file, csv::Reader reader, ResultsBuilder& builder)
    : file_(std::move(file)), reader_(std::move(reader)), is_numeric_(reader_.columns().size()) {
  for (std::size_t column = 0; column < is_numeric_.size(); ++column) {
    unclaimed_columns_[column] = normalize_heading(reader_.columns()[column]);
  }
  content_ = claim_column({"content", "sequence"});
  codec_ = claim_column(analysis::column::kCodecSpellings);
  if (!content_ || !codec_ || reader_.find_column(analysis::column::kFingerprint)) {
    throw csv::CsvError(fmt::format(
        "{}: not a file that `pcqa batch` wrote (no column \"{}\"), nor a plain table with the "
        "columns content, codec, bits or bpp, and one for each measure",
        file_, analysis::column::kVersion));
  }

  std::vector<bool> has_number(is_numeric_.size());
  std::map<std::size_t, std::string> first_texts;
  csv::Reader first_pass = reader_;
  std::size_t row_count = 0;
  for (TableCursor row(first_pass); row.read_row(); ++row_count) {
    if (!row.get_text(codec_).empty()) builder.add_codec(row.get_text(codec_));
    for (const auto& [column, heading] : unclaimed_columns_) {
      if (is_missing_value(row.get_text(column))) continue;
      if (is_number(row.get_text(column))) {
        has_number[column] = true;
      } else if (!first_texts.contains(column)) {
        first_texts[column] = fmt::format("line {} has \"{}\"", row.line(), row.get_text(column));
      }
      is_numeric_[column] = !first_texts.contains(column);
    }
  }
  for (const auto& [column, location] : first_texts) {
    if (has_number[column]) mixed_columns_[column] = location;
  }
  if (row_count == 0) throw csv::CsvError(file_ + ": the table has no rows");
}

ColumnIndex PlainTable::claim_column(std::initializer_list<const char*> names) {
  ColumnIndex first;
  for (const std::string_view name : names) {
    ColumnIndex match;
    for (const auto& [column, heading] : unclaimed_columns_) {
      if (heading != name) continue;
      if (match) throw csv::CsvError(fmt::format("{}: two columns are named \"{}\"", file_, name));
      match = column;
    }
    if (match) unclaimed_columns_.erase(*match);
    if (!first) first = match;
  }
  return first;
}

std::vector<PlainTable::MeasureColumn> PlainTable::match_measures(
    const std::vector<Measure>& known_measures) const {
  std::vector<Measure> candidates = known_measures;
  for (const analysis::Measure& measure : analysis::list_format1_predictors()) {
    candidates.push_back({measure});
  }
  std::vector<MeasureColumn> columns;
  for (const auto& [column, heading] : unclaimed_columns_) {
    const auto match = std::ranges::find_if(candidates, [&](const Measure& measure) {
      return heading == normalize_heading(measure.name) ||
             heading == normalize_heading(measure.label) ||
             heading == normalize_heading(measure.source_metric + '.' + measure.name) ||
             (heading == analysis::column::kScore && measure.is_score);
    });
    if (match != candidates.end()) {
      columns.push_back({column, *match});
    } else if (is_numeric_[column] && !heading.empty()) {
      Measure measure;
      measure.name = heading;
      measure.label = reader_.columns()[column];
      measure.direction = Direction::kUnordered;
      measure.is_described = false;
      columns.push_back({column, measure});
    }
  }
  if (columns.empty()) {
    throw csv::CsvError(file_ + ": no column holds a measure, such as pointpca2 or d1_psnr");
  }
  return columns;
}

void PlainTable::add_rows(ResultsBuilder& builder) {
  const std::array bits_columns{claim_column({"bits"}), claim_column({"geometry_bits"}),
                                claim_column({"attribute_bits"})};
  const std::array per_point_columns{claim_column({"bpp", "bits_per_point"}),
                                     claim_column({"geometry_bpp"}),
                                     claim_column({"attribute_bpp"})};
  if (bits_columns == decltype(bits_columns){} && per_point_columns == bits_columns) {
    throw csv::CsvError(file_ + ": the table has no column \"bits\" or \"bpp\"");
  }
  const ColumnIndex rate = claim_column(analysis::column::kRateSpellings);
  const ColumnIndex frame_label = claim_column({"frame"});
  const ColumnIndex frame_count = claim_column({"frame_count", "frames"});
  const ColumnIndex frame_rate = claim_column(analysis::column::kFrameRateSpellings);
  const ColumnIndex points = claim_column({"reference_points"});
  const ColumnIndex peak = claim_column({"peak"});
  const std::vector<MeasureColumn> measure_columns = match_measures(builder.results().measures);

  std::vector<std::string>& warnings = builder.results().warnings;
  for (const auto& [column, location] : mixed_columns_) {
    if (!unclaimed_columns_.contains(column)) continue;
    warnings.push_back(fmt::format("{}: the column \"{}\" is left out: {}, which is not a number",
                                   file_, reader_.columns()[column], location));
  }

  std::string content, codec, rate_label;
  std::set<std::tuple<std::size_t, std::size_t, std::size_t, std::string>> seen_frames;
  // By content and codec, for rows without a rate label.
  std::map<std::pair<std::size_t, std::size_t>, std::string> unlabelled_frames;
  for (TableCursor row(reader_); row.read_row();) {
    const std::pair previous_curve{content, codec};
    // A spreadsheet saves merged cells with their text in the first row only.
    if (!row.get_text(content_).empty()) content = row.get_text(content_);
    if (!row.get_text(codec_).empty()) codec = row.get_text(codec_);
    if (content.empty() || codec.empty()) row.throw_error("the content or the codec is empty");
    if (is_summary_label(content) || is_summary_label(codec)) {
      warnings.push_back(
          fmt::format("{}: line {} is left out as a summary row", file_, row.line()));
      continue;
    }
    const auto read_positive = [&](ColumnIndex column) {
      return is_missing_value(row.get_text(column)) ? std::nullopt
                                                    : row.get_positive_number(column);
    };

    const auto read_rate = [&](ColumnIndex column) {
      return is_missing_value(row.get_text(column)) ? NAN : row.get_rate(column);
    };

    const bool is_frame_row = !row.get_text(frame_label).empty();
    if (!is_frame_row || !row.get_text(rate).empty() ||
        previous_curve != std::pair{content, codec}) {
      rate_label = row.get_text(rate);
    }
    const ResultsBuilder::EncodeId id =
        builder.add_encode(content, codec, rate_label, is_frame_row);
    if (const std::string& label = row.get_text(frame_label); is_frame_row) {
      if (!seen_frames.emplace(id.content, id.codec, id.encode, label).second) {
        row.throw_error(
            fmt::format("the encode \"{}\" already has the frame \"{}\"", rate_label, label));
      }
      if (rate_label.empty() &&
          unlabelled_frames.try_emplace({id.content, id.codec}, label).first->second != label) {
        row.throw_error("rows for several frames need a \"rate\" that names their encode");
      }
    }
    Encode& encode = builder.get_encode(id);
    if (!encode.frames.empty() && !encode.is_from_table) {
      row.throw_error("a results file already has this encode");
    }
    encode.is_from_table = true;
    Frame& frame = encode.frames.emplace_back();
    frame.label = row.get_text(frame_label);
    frame.distorted = fmt::format("line {} of {}", row.line(), file_);
    frame.reference_points = read_positive(points).value_or(0);
    if (is_frame_row) {
      ++encode.frame_count;
    } else if (frame_count && is_numeric_[*frame_count]) {
      encode.frame_count = static_cast<std::size_t>(read_positive(frame_count).value_or(0));
    }
    encode.frames_per_second = read_positive(frame_rate).value_or(NAN);
    for (std::size_t basis = 0; basis < kRateBasisCount; ++basis) {
      Rate& sum = encode.rates[basis];
      check_bits_are_unambiguous(row, bits_columns[basis]);
      sum.bits += read_rate(bits_columns[basis]);
      // The running mean over the encode's rows.
      const double per_point = read_rate(per_point_columns[basis]);
      sum.bits_per_point = encode.frames.size() == 1 ? per_point
                                                     : std::lerp(sum.bits_per_point, per_point,
                                                                 1.0 / encode.frames.size());
    }

    Settings parameters;
    if (const auto value = read_positive(peak))
      parameters.emplace("peak", csv::format_number(*value));
    for (const auto& [column, measure] : measure_columns) {
      if (is_missing_value(row.get_text(column))) continue;
      const double value = row.get_number(column).value_or(NAN);
      if (measure.is_score && (value < 1 || value > 5)) {
        row.throw_error(
            fmt::format("{} is {}, but scores run from 1 to 5", reader_.columns()[column], value));
      }
      if (!builder.set_value(encode, frame, builder.add_measure(measure), value,
                             builder.add_settings(measure, parameters))) {
        row.throw_error(fmt::format("two columns hold the measure {}", measure.name));
      }
    }
  }
}

}  // namespace pcqa::report
