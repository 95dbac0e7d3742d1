#include "client/report/results_builder.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "client/csv/reader.h"
#include "client/report/aggregation.h"

namespace pcqa::report {
namespace {

// Typed names match in any letter case. A content that is named by its file's path does not.
std::string get_content_key(const std::string& content) {
  const bool is_path = content.find_first_of("./") != std::string::npos;
  return is_path ? std::filesystem::path(content).lexically_normal().string()
                 : csv::normalize_name(content);
}

}  // namespace

std::size_t ResultsBuilder::add_codec(const std::string& name) {
  if (name.empty()) return add_codec("unnamed codec");
  const auto [entry, is_new] =
      codec_indices_.try_emplace(csv::normalize_name(name), codec_indices_.size());
  if (is_new) results_.codecs.push_back(name);
  return entry->second;
}

ResultsBuilder::EncodeId ResultsBuilder::add_encode(const std::string& content,
                                                    const std::string& codec,
                                                    const std::string& rate_label,
                                                    bool is_frame_row) {
  const auto [entry, is_new] =
      content_indices_.try_emplace(get_content_key(content), content_indices_.size());
  if (is_new) results_.contents.push_back({content});
  EncodeId id{entry->second, add_codec(codec)};

  std::vector<Encode>& encodes = results_.contents[id.content].encodes[id.codec];
  id.encode = encodes.size();
  if (is_frame_row && !rate_label.empty()) {
    const std::tuple key{id.content, id.codec, csv::normalize_name(rate_label)};
    id.encode = frame_row_encodes_.try_emplace(key, id.encode).first->second;
  }
  if (id.encode == encodes.size()) encodes.emplace_back();
  encodes[id.encode].rate_label = rate_label;
  return id;
}

Encode& ResultsBuilder::get_encode(const EncodeId& id) {
  return results_.contents[id.content].encodes[id.codec][id.encode];
}

std::size_t ResultsBuilder::add_measure(Measure measure) {
  for (const Measure& known : results_.measures) {
    if (known.name == measure.name && known.source_metric == measure.source_metric) {
      return known.index;
    }
  }
  measure.index = results_.measures.size();
  return results_.measures.emplace_back(std::move(measure)).index;
}

const Settings* ResultsBuilder::add_settings(const analysis::Measure& measure,
                                             Settings parameters) {
  const bool compares_positions =
      measure.attribute != Attribute::kColour && measure.attribute != Attribute::kReflectance;
  std::erase_if(parameters, [&](const auto& parameter) {
    // NAME_source says only how the parameter NAME was chosen.
    const std::string& name = parameter.first;
    return name.ends_with("_source") ||
           (!compares_positions && (name == "peak" || name == "normals"));
  });
  return &*results_.settings.insert(std::move(parameters)).first;
}

bool ResultsBuilder::set_value(Encode& encode, Frame& frame, std::size_t measure_index,
                               double value, const Settings* settings) const {
  frame.values.resize(results_.measures.size(), NAN);
  encode.measurements.resize(results_.measures.size());
  std::vector<const Settings*>& known = encode.measurements[measure_index].settings;
  if (known.empty() || known.back() != settings) known.push_back(settings);
  return std::isnan(std::exchange(frame.values[measure_index], value));
}

Results ResultsBuilder::build(const ReadOptions& options) && {
  aggregate_results(results_, options);
  return std::move(results_);
}

}  // namespace pcqa::report
