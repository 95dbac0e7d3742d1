#include "client/output/json.h"

#include <cmath>
#include <concepts>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "client/library/field_value.h"

// Protobuf's own printer quotes 64-bit integers and leaves maps unordered.
namespace pcqa::output {
namespace {

namespace pb = google::protobuf;

Json convert_message(const pb::Message& message);

// Fields that only serve the client's own views and checks. `pcqa models` prints the descriptors.
bool is_omitted(const pb::FieldDescriptor& field) {
  static const std::set<std::string> kNames = {"pcqa.v1.Answer.reference_fingerprint",
                                               "pcqa.v1.Answer.distorted_fingerprint",
                                               "pcqa.v1.Answer.normals_fingerprint",
                                               "pcqa.v1.CloudCounts.last_point",
                                               "pcqa.v1.CloudCounts.mean_rgb",
                                               "pcqa.v1.Predictor.attribute",
                                               "pcqa.v1.Predictor.primary",
                                               "pcqa.v1.Predictor.unit"};
  return kNames.contains(field.full_name());
}

Json convert_value(const pb::Message& message, const pb::FieldDescriptor* field, int index) {
  return client::visit_field_value(message, field, index, []<typename T>(const T& value) -> Json {
    if constexpr (std::same_as<T, pb::Message>) {
      return convert_message(value);
    } else if constexpr (std::same_as<T, double>) {
      return make_json_number(value);
    } else {
      return value;
    }
  });
}

Json convert_field(const pb::Message& message, const pb::FieldDescriptor* field) {
  if (!field->is_repeated()) return convert_value(message, field, 0);
  Json elements = Json::array();
  for (int i = 0; i < message.GetReflection()->FieldSize(message, field); ++i) {
    elements.push_back(convert_value(message, field, i));
  }
  if (!field->is_map()) return elements;
  std::map<std::string, Json> entries;
  for (const Json& entry : elements)
    entries[entry.value("key", "")] = entry.value("value", Json(""));
  return entries;
}

Json convert_message(const pb::Message& message) {
  Json object = Json::object();
  const pb::Descriptor& type = *message.GetDescriptor();
  for (int i = 0; i < type.field_count(); ++i) {
    const pb::FieldDescriptor* field = type.field(i);
    if (is_omitted(*field) || !client::has_field_value(message, field)) continue;
    object[field->name()] = convert_field(message, field);
  }
  return object;
}

}  // namespace

Json make_json_number(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  if (value == std::trunc(value) && std::abs(value) < 1e15) return static_cast<std::int64_t>(value);
  return value;
}

std::string format_json_line(const Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/true) + '\n';
}

std::string format_message_json(const pb::Message& message) {
  return format_json_line(convert_message(message));
}

std::string format_answer_json(const v1::Answer& answer) {
  Json json = convert_message(answer);
  if (answer.results().empty()) json.erase("results");
  if (!answer.has_error() || answer.request_id().empty()) json.erase("request_id");
  return format_json_line(json);
}

}  // namespace pcqa::output
