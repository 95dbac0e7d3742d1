#include "client/report/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "client/csv/reader.h"
#include "client/report/curve.h"

namespace pcqa::report {
namespace {

// Below these limits, a value gets a note.
constexpr std::size_t kUsualPointCount = 4;
constexpr double kUsualOverlap = 0.5;

// Removes the noise of the integration, so that half the bits give exactly -50%.
double round_noise(double value) { return std::round(value * 1e10) / 1e10 + 0.0; }

// Sentences that qualify both deltas of two curves, each with a leading space.
std::string describe_caveats(const Curve& anchor, const Curve& tested) {
  std::string text;
  if (anchor.omits_lossless_point || tested.omits_lossless_point) {
    text += " Rate points with an infinite PSNR are left out.";
  } else if (anchor.points.size() != tested.points.size()) {
    text += " The curves differ in their number of rate points.";
  }
  if (anchor.omits_lossless_frames || tested.omits_lossless_frames) {
    text += " The means leave out lossless frames.";
  }
  if (std::min(anchor.points.size(), tested.points.size()) < kUsualPointCount) {
    text += " A curve has fewer than the usual four rate points.";
  }
  return text;
}

class ComparisonBuilder {
 public:
  ComparisonBuilder(const Results& results, std::size_t anchor) : results_(results) {
    comparison_.anchor = anchor;
  }

  void add_table(std::size_t codec) {
    BdTable table{.codec = codec, .rows = {}, .mean = {"Mean", {}}};
    for (const Content& content : results_.contents) {
      if (!content.encodes.contains(codec)) continue;
      BdRow& row = table.rows.emplace_back(BdRow{content.name, {}});
      for (const Measure& measure : results_.measures) {
        row.cells.push_back(compare_curves(content, codec, measure));
      }
    }
    for (std::size_t i = 0; i < results_.measures.size(); ++i) {
      table.mean.cells.push_back({compute_mean(table.rows, i, &BdCell::rate),
                                  compute_mean(table.rows, i, &BdCell::quality)});
    }
    comparison_.tables.push_back(std::move(table));
  }

  Comparison build() && { return std::move(comparison_); }

 private:
  // Returns the note's number, or 0 for an empty one.
  std::size_t add_note(std::string_view text) {
    const std::string note(csv::trim(text));
    if (note.empty()) return 0;
    const auto [entry, is_new] = note_numbers_.try_emplace(note, note_numbers_.size() + 1);
    if (is_new) comparison_.notes.push_back(note);
    return entry->second;
  }

  // Why the curves are not comparable. Empty if they are.
  std::string find_comparison_error(const Curve& anchor, const Curve& tested, std::size_t codec,
                                    const Measure& measure) const {
    const std::string& anchor_name = results_.codecs[comparison_.anchor];
    const std::string& tested_name = results_.codecs[codec];
    if (!anchor.error.empty()) return fmt::format("{} {}.", anchor_name, anchor.error);
    if (!tested.error.empty()) return fmt::format("{} {}.", tested_name, tested.error);

    const auto unite_sets = [&](auto member) {
      auto all = anchor.*member;
      all.insert_range(tested.*member);
      return all;
    };
    const std::string conflict = describe_conflict(unite_sets(&Curve::encode_settings));
    if (!conflict.empty()) return fmt::format("The curves mix {}.", conflict);
    if (unite_sets(&Curve::frame_counts).size() > 1) {
      return "The encodes differ in their number of frames.";
    }
    if (unite_sets(&Curve::reference_points).size() > 1) {
      return "The encodes are of different frames or references: their point counts differ.";
    }
    const bool is_anchor_monotonic = analysis::is_monotonic(anchor.points, measure.direction);
    if (is_anchor_monotonic && analysis::is_monotonic(tested.points, measure.direction)) return "";
    return fmt::format("The curve of {} does not rise: more bits gave no more quality.",
                       is_anchor_monotonic ? tested_name : anchor_name);
  }

  BdCell compare_curves(const Content& content, std::size_t codec, const Measure& measure) {
    const Curve anchor = build_curve(content, comparison_.anchor, measure);
    const Curve tested = build_curve(content, codec, measure);
    if (const std::size_t note = add_note(find_comparison_error(anchor, tested, codec, measure))) {
      return {{std::nullopt, note}, {std::nullopt, note}};
    }
    const std::string caveats = describe_caveats(anchor, tested);
    const auto make_value = [&](const std::optional<analysis::BdDelta>& delta,
                                const char* axis) -> BdValue {
      if (!delta)
        return {std::nullopt, add_note(fmt::format("The curves do not overlap in {}.", axis))};
      const std::string warning =
          fmt::format(" The curves share under half their range of {}.", axis);
      return {round_noise(delta->value),
              add_note(caveats + (round_noise(delta->overlap) < kUsualOverlap ? warning : ""))};
    };
    return {
        make_value(analysis::compute_bd_rate(anchor.points, tested.points, measure.direction),
                   "quality"),
        make_value(analysis::compute_bd_quality(anchor.points, tested.points, measure.direction),
                   "rate"),
        format_settings(
            std::max(*anchor.encode_settings.rbegin(), *tested.encode_settings.rbegin()))};
  }

  BdValue compute_mean(const std::vector<BdRow>& rows, std::size_t measure,
                       BdValue BdCell::* delta) {
    double sum = 0;
    std::size_t count = 0;
    for (const BdRow& row : rows) {
      const std::optional<double>& value = (row.cells[measure].*delta).value;
      sum += value.value_or(0);
      count += value ? 1 : 0;
    }
    if (count == 0) return {};
    if (count == rows.size()) return {sum / count};
    return {sum / count,
            add_note(fmt::format("The mean covers {} of {} contents.", count, rows.size()))};
  }

  const Results& results_;
  Comparison comparison_;
  std::map<std::string, std::size_t> note_numbers_;
};

std::size_t find_anchor(const std::vector<std::string>& codecs, const std::string& name) {
  if (name.empty()) return 0;
  const auto match = std::ranges::find_if(codecs, [&](const std::string& codec) {
    return csv::normalize_name(codec) == csv::normalize_name(name);
  });
  if (match != codecs.end()) return match - codecs.begin();
  throw std::invalid_argument(
      fmt::format("no codec is named \"{}\"; the results have {}", name, fmt::join(codecs, ", ")));
}

}  // namespace

Comparison compare_codecs(const Results& results, const std::string& anchor) {
  const std::size_t anchor_index = find_anchor(results.codecs, anchor);
  ComparisonBuilder builder(results, anchor_index);
  if (results.has_rates && !results.measures.empty()) {
    for (std::size_t codec = 0; codec < results.codecs.size(); ++codec) {
      if (codec != anchor_index) builder.add_table(codec);
    }
  }
  return std::move(builder).build();
}

}  // namespace pcqa::report
