#include <nlohmann/json.hpp>

#include "client/report/export/bd_records.h"
#include "client/report/output_format.h"

namespace pcqa::report {
namespace {

// It writes NaN as null.
using Json = nlohmann::ordered_json;

Json describe_bd_records(const Report& report, bool lists_means) {
  Json list = Json::array();
  for (const BdRecord& record : list_bd_records(report, lists_means)) {
    Json& item = list.emplace_back();
    if (!lists_means) item["content"] = record.content;
    item["codec"] = record.codec;
    item["anchor"] = report.results.codecs[report.comparison.anchor];
    item["measure"] = record.measure.name;
    item["bd_rate"] = record.cell.rate.value.value_or(NAN);
    item["bd_quality"] = record.cell.quality.value.value_or(NAN);
    item["rate_basis"] = kRateBasisNames[record.measure.rate_basis];
    item["resolvable_difference"] = record.measure.resolvable_difference.value_or(NAN);
    if (!lists_means) item["settings"] = record.cell.settings;
    item["note"] = record.note;
  }
  return list;
}

Json describe_rate(double rate, const Content& content, const Encode& encode) {
  const double factor = rate / content.get_rate(encode);
  return {{"bits", factor * encode.rates[kTotalBits].bits},
          {"bpp", factor * encode.rates[kTotalBits].bits_per_point},
          {"mbit_per_second", convert_to_megabits_per_second(rate, content, encode)}};
}

Json describe_target(const Results& results, const TargetSearch& search) {
  Json list = Json::array();
  for (std::size_t i = 0; i < results.contents.size(); ++i) {
    const Content& content = results.contents[i];
    for (const TargetRow& row : search.rows[i]) {
      Json& item = list.emplace_back(Json{{"content", content.name},
                                          {"codec", results.codecs[row.codec]},
                                          {"cheapest", nullptr},
                                          {"interpolated", nullptr},
                                          {"remark", row.remark}});
      if (!row.is_reached) continue;
      const double mean = row.encode->get_mean(*search.measure);
      item["cheapest"] = describe_rate(content.get_rate(*row.encode), content, *row.encode);
      item["cheapest"]["rate"] = row.encode->get_name();
      item["cheapest"]["mean"] = std::isinf(mean) ? Json("Infinity") : Json(mean);
      if (std::isnan(row.interpolated_rate)) continue;
      item["interpolated"] = describe_rate(row.interpolated_rate, content, *row.encode);
    }
  }
  return {{"measure", search.measure->name}, {"value", search.quality}, {"encodes", list}};
}

std::string render_json(const Report& report) {
  Json json{{"generator", "pcqa report"},
            {"comparisons", describe_bd_records(report, false)},
            {"means", describe_bd_records(report, true)},
            {"warnings", report.results.warnings}};
  if (report.target) json["target"] = describe_target(report.results, *report.target);
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace

const OutputFormat kJsonFormat{"{\n  \"generator\": \"pcqa report\",", render_json};

}  // namespace pcqa::report
