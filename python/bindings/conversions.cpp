#include "python/bindings/conversions.h"

#include <nanobind/stl/string.h>

#include <concepts>

#include "client/library/field_value.h"

namespace pcqa::python {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

nb::object convert_value(const Message& message, const FieldDescriptor* field, int index) {
  return client::visit_field_value(message, field, index,
                                   []<typename T>(const T& value) -> nb::object {
                                     if constexpr (std::same_as<T, Message>) {
                                       return to_dict(value);
                                     } else {
                                       return nb::cast(value);
                                     }
                                   });
}

// Predictors are most of an answer, and reflection would take several times as long for them.
nb::object convert_predictors(const v1::MetricResult& result) {
  nb::dict values, contributions, meanings;
  for (const v1::Predictor& predictor : result.predictors()) {
    const nb::object name = nb::cast(predictor.name());
    values[name] = predictor.value();
    contributions[name] = predictor.contribution();
    meanings[name] = predictor.meaning();
  }
  return nb::make_tuple(values, contributions, meanings);
}

nb::object convert_field(const Message& message, const FieldDescriptor* field) {
  if (field->containing_type() == v1::MetricResult::descriptor() &&
      field->number() == v1::MetricResult::kPredictorsFieldNumber)
    return convert_predictors(dynamic_cast<const v1::MetricResult&>(message));
  if (!field->is_repeated()) return convert_value(message, field, 0);
  nb::list items;
  const int count = message.GetReflection()->FieldSize(message, field);
  for (int index = 0; index < count; ++index) items.append(convert_value(message, field, index));
  if (!field->is_map()) return items;
  nb::dict entries;
  for (const nb::handle entry : items) entries[entry["key"]] = entry["value"];
  return entries;
}

}  // namespace

nb::dict to_dict(const Message& message) {
  nb::dict fields;
  const google::protobuf::Descriptor& descriptor = *message.GetDescriptor();
  for (int index = 0; index < descriptor.field_count(); ++index) {
    const FieldDescriptor* field = descriptor.field(index);
    if (!client::has_field_value(message, field)) continue;
    fields[field->name().c_str()] = convert_field(message, field);
  }
  return fields;
}

nb::dict to_dict(const v1::Answer& answer, const std::string& error_map) {
  nb::dict fields = to_dict(answer);
  fields["error_map"] = nb::bytes(error_map.data(), error_map.size());
  return fields;
}

}  // namespace pcqa::python
