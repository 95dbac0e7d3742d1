#pragma once

#include <google/protobuf/message.h>

#include <stdexcept>

namespace pcqa::client {

// False for a field that can be absent, and is.
inline bool has_field_value(const google::protobuf::Message& message,
                            const google::protobuf::FieldDescriptor* field) {
  return !field->has_presence() || message.GetReflection()->HasField(message, field);
}

// Returns `visit(value)`, for a bool, an unsigned integer, a double, a string or a message. An enum
// is passed as its name. `index` selects an element of a repeated field, and is otherwise ignored.
template <typename Visitor>
auto visit_field_value(const google::protobuf::Message& message,
                       const google::protobuf::FieldDescriptor* field, int index,
                       const Visitor& visit) {
  using Field = google::protobuf::FieldDescriptor;
  using google::protobuf::Reflection;
  const Reflection& reflection = *message.GetReflection();
  const auto get_value = [&](auto get_single, auto get_repeated) -> decltype(auto) {
    return field->is_repeated() ? (reflection.*get_repeated)(message, field, index)
                                : (reflection.*get_single)(message, field);
  };
  switch (field->cpp_type()) {
    case Field::CPPTYPE_BOOL:
      return visit(get_value(&Reflection::GetBool, &Reflection::GetRepeatedBool));
    case Field::CPPTYPE_UINT32:
      return visit(get_value(&Reflection::GetUInt32, &Reflection::GetRepeatedUInt32));
    case Field::CPPTYPE_UINT64:
      return visit(get_value(&Reflection::GetUInt64, &Reflection::GetRepeatedUInt64));
    case Field::CPPTYPE_DOUBLE:
      return visit(get_value(&Reflection::GetDouble, &Reflection::GetRepeatedDouble));
    case Field::CPPTYPE_STRING:
      return visit(get_value(&Reflection::GetString, &Reflection::GetRepeatedString));
    case Field::CPPTYPE_ENUM:
      return visit(get_value(&Reflection::GetEnum, &Reflection::GetRepeatedEnum)->name());
    case Field::CPPTYPE_MESSAGE:
      return visit(field->is_repeated() ? reflection.GetRepeatedMessage(message, field, index)
                                        : reflection.GetMessage(message, field));
    default:
      throw std::logic_error("no conversion for the type of the field " + field->full_name());
  }
}

}  // namespace pcqa::client
