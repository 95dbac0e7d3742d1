#include "client/report/aggregation.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <ranges>

#include "client/analysis/temporal_pooling.h"

namespace pcqa::report {
namespace {

auto view_encodes(Content& content) {
  return content.encodes | std::views::values | std::views::join;
}

void pool_encode(Encode& encode, const std::vector<Measure>& measures) {
  std::ranges::stable_sort(encode.frames, [](const Frame& a, const Frame& b) {
    return strverscmp(a.label.c_str(), b.label.c_str()) < 0;
  });
  encode.measurements.resize(measures.size());
  if (!encode.has_all_frames()) return;
  if (!std::ranges::contains(encode.frames, 0, &Frame::reference_points)) {
    for (const Frame& frame : encode.frames) encode.reference_points += frame.reference_points;
  }
  for (const Measure& measure : measures) {
    std::vector<double> values;
    values.reserve(encode.frames.size());
    for (const Frame& frame : encode.frames) values.push_back(frame.get_value(measure));
    if (std::ranges::any_of(values, [](double value) { return std::isnan(value); })) continue;
    const analysis::FrameStatistics statistics = analysis::pool_frames(std::move(values));
    Measurement& measurement = encode.measurements[measure.index];
    measurement.mean = statistics.mean;
    measurement.omits_lossless_frames =
        statistics.lossless_count > 0 && std::isfinite(statistics.mean);
  }
}

// Converts between bits and bits per point. Where a table gives both, its bits per point are
// rounded, so they yield to the bits, unless those are evidently of other frames.
void complete_rate(Rate& rate, double point_count) {
  if (point_count == 0) return;
  const double quotient = rate.bits / point_count;
  if (std::isnan(rate.bits_per_point) || std::abs(quotient / rate.bits_per_point - 1) < 0.05) {
    rate.bits_per_point = quotient;
  } else {
    rate.bits = rate.bits_per_point * point_count;
  }
}

void complete_rates(Content& content, const ReadOptions& options) {
  // A table that does not say otherwise is taken to describe the frames that were scored.
  const Encode* scored = nullptr;
  for (const Encode& encode : view_encodes(content)) {
    if (!scored && !encode.is_from_table && encode.reference_points > 0) scored = &encode;
  }
  std::size_t bits_count = 0, per_point_count = 0;
  for (Encode& encode : view_encodes(content)) {
    if (encode.is_from_table && scored) {
      if (encode.frame_count == 0) encode.frame_count = scored->frame_count;
      if (encode.reference_points == 0) {
        encode.reference_points = scored->reference_points *
                                  static_cast<double>(encode.frame_count) /
                                  static_cast<double>(scored->frame_count);
      }
      if (std::isnan(encode.frames_per_second))
        encode.frames_per_second = scored->frames_per_second;
    }
    if (std::isnan(encode.frames_per_second)) {
      encode.frames_per_second = options.frames_per_second.value_or(NAN);
    }
    auto& [total, geometry, attribute] = encode.rates;
    if (std::isnan(total.bits) && std::isnan(total.bits_per_point)) {
      total = {geometry.bits + attribute.bits, geometry.bits_per_point + attribute.bits_per_point};
    }
    for (Rate& rate : encode.rates) complete_rate(rate, encode.reference_points);
    bits_count += std::isnan(total.bits) ? 0 : 1;
    per_point_count += std::isnan(total.bits_per_point) ? 0 : 1;
  }
  content.is_rate_per_point = scored || per_point_count >= bits_count;
  for (auto& [codec, encodes] : content.encodes) {
    std::ranges::stable_sort(encodes, {}, [&](const Encode& encode) {
      return std::isnan(content.get_rate(encode)) ? 0 : content.get_rate(encode);
    });
  }
}

// A results file omits the parameters that have their default value, so a parameter that only some
// encodes state is a difference. A plain table's parameters are unknown, and are left as they are.
void add_default_settings(Results& results, Content& content, const Measure& measure) {
  std::vector<const Settings**> references;
  std::set<std::string> names;
  for (Encode& encode : view_encodes(content)) {
    if (encode.is_from_table) continue;
    for (const Settings*& settings : encode.measurements[measure.index].settings) {
      references.push_back(&settings);
      names.insert_range(std::views::keys(*settings));
    }
  }
  // These describe a file, and are not options.
  std::erase_if(names, [](const std::string& name) {
    return name.ends_with("_colour_range") || name == "reflectance_peak";
  });
  for (const Settings** reference : references) {
    Settings settings = **reference;
    for (const std::string& name : names) {
      if (!std::ranges::contains(std::views::keys(settings), name))
        settings.emplace(name, "default");
    }
    *reference = &*results.settings.insert(std::move(settings)).first;
  }
}

// Calls `visit(content, codec, encodes)` for each curve.
void for_each_curve(const Results& results, const auto& visit) {
  for (const Content& content : results.contents) {
    for (const auto& [codec, encodes] : content.encodes) visit(content, codec, encodes);
  }
}

// The direction in which the measure mostly moves as the rate increases, if there is one.
Direction infer_direction(const Results& results, const Measure& measure) {
  std::ptrdiff_t balance = 0;
  for_each_curve(results, [&](const Content&, std::size_t, const std::vector<Encode>& encodes) {
    for (std::size_t i = 1; i < encodes.size(); ++i) {
      const double step = encodes[i].get_mean(measure) - encodes[i - 1].get_mean(measure);
      balance += (step > 0 ? 1 : 0) - (step < 0 ? 1 : 0);
    }
  });
  if (balance == 0) return Direction::kUnordered;
  return balance < 0 ? Direction::kLowerIsBetter : Direction::kHigherIsBetter;
}

// The bits of the measure's own attribute, if every encode with a rate and a value has them.
RateBasis choose_rate_basis(const Results& results, const Measure& measure) {
  if (measure.is_score || measure.attribute == Attribute::kGeometryAndColour) return kTotalBits;
  const RateBasis basis =
      measure.attribute == Attribute::kGeometry ? kGeometryBits : kAttributeBits;
  bool is_given = false, is_missing = false;
  for_each_curve(results, [&](const Content& content, std::size_t, const auto& encodes) {
    for (const Encode& encode : encodes) {
      if (std::isnan(encode.get_mean(measure))) continue;
      const bool has_part = content.get_rate(encode, basis) > 0;
      is_given |= has_part;
      is_missing |= !has_part && content.get_rate(encode) > 0;
    }
  });
  return is_given && !is_missing ? basis : kTotalBits;
}

std::size_t count_codecs(const Results& results, const Measure& measure) {
  std::set<std::size_t> codecs;
  for_each_curve(results, [&](const Content&, std::size_t codec, const auto& encodes) {
    for (const Encode& encode : encodes) {
      if (!std::isnan(encode.get_mean(measure))) codecs.insert(codec);
    }
  });
  return codecs.size();
}

void complete_measures(Results& results, const ReadOptions& options) {
  std::vector<Measure> measures;
  for (Measure measure : results.measures) {
    if (!measure.is_described && results.codecs.size() > 1 && count_codecs(results, measure) < 2) {
      results.warnings.push_back(
          fmt::format("the column \"{}\" is left out: no other codec has a measure of that name",
                      measure.label));
      continue;
    }
    if (measure.direction == Direction::kUnordered) {
      measure.direction = infer_direction(results, measure);
    }
    if (measure.direction == Direction::kUnordered) {
      results.warnings.push_back(
          fmt::format("the column \"{}\" is left out: it neither rises nor falls with the rate, so "
                      "its better direction is unknown",
                      measure.label));
      continue;
    }
    if (!options.uses_total_bits) measure.rate_basis = choose_rate_basis(results, measure);
    if (std::ranges::count(results.measures, measure.name, &Measure::name) > 1) {
      measure.name = measure.source_metric + '.' + measure.name;
    }
    measures.push_back(std::move(measure));
  }
  std::ranges::stable_partition(measures, &Measure::is_score);
  results.measures = std::move(measures);
}

void add_frame_rate_warning(Results& results) {
  std::size_t without_frames_count = 0, without_bits_count = 0;
  for (Content& content : results.contents) {
    for (const Encode& encode : view_encodes(content)) {
      if (!encode.is_from_table || std::isnan(encode.frames_per_second)) continue;
      without_frames_count += encode.frame_count == 0 ? 1 : 0;
      without_bits_count += std::isnan(encode.rates[kTotalBits].bits) ? 1 : 0;
    }
  }
  const auto add_warning = [&](std::size_t encode_count, const char* missing_column) {
    if (encode_count == 0) return;
    results.warnings.push_back(
        fmt::format("the frame rate gives no Mbit/s for {} of the encodes, which lack {}",
                    encode_count, missing_column));
  };
  add_warning(without_frames_count, R"("frames")");
  add_warning(without_bits_count, R"("bits" or "reference_points")");
}

void add_warnings(Results& results) {
  std::size_t failed_count = 0, missing_count = 0, lossless_count = 0;
  for (Content& content : results.contents) {
    for (const Encode& encode : view_encodes(content)) {
      lossless_count +=
          std::ranges::any_of(encode.measurements, &Measurement::omits_lossless_frames);
      if (encode.is_from_table) continue;
      missing_count += encode.frame_count - std::min(encode.frame_count, encode.frames.size());
      for (const Frame& frame : encode.frames) failed_count += frame.error.empty() ? 0 : 1;
    }
  }
  const auto add_gap_warning = [&](std::size_t frame_count, const char* problem) {
    if (frame_count == 0) return;
    results.warnings.push_back(fmt::format(
        "{} of the frames {}. An encode with such a gap has no mean, and its curve no BD-rate",
        frame_count, problem));
  };
  add_gap_warning(failed_count, "failed");
  add_gap_warning(missing_count, "went unscored");
  if (lossless_count > 0) {
    results.warnings.push_back(fmt::format(
        "in {} of the encodes, some frames are lossless. A mean leaves out their infinite PSNRs",
        lossless_count));
  }
}

}  // namespace

void aggregate_results(Results& results, const ReadOptions& options) {
  for (Content& content : results.contents) {
    for (Encode& encode : view_encodes(content)) pool_encode(encode, results.measures);
    for (const Measure& measure : results.measures) add_default_settings(results, content, measure);
    complete_rates(content, options);
    for (const Encode& encode : view_encodes(content)) {
      results.has_rates |= std::ranges::any_of(
          encode.rates, [](const Rate& rate) { return rate.bits > 0 || rate.bits_per_point > 0; });
    }
  }
  complete_measures(results, options);
  add_warnings(results);
  add_frame_rate_warning(results);
}

}  // namespace pcqa::report
