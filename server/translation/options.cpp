#include "server/translation/options.h"

#include <string>

#include "core/base/error.h"

namespace pcqa::translation {
namespace {

// The enumerators of core and of the protocol have equal values.
template <typename Enum>
Enum convert_enum(int value, bool (*is_valid)(int), const std::string& field) {
  if (!is_valid(value)) {
    throw InputError("this server does not know the value " + std::to_string(value) + " of " +
                     field);
  }
  return static_cast<Enum>(value);
}

ErrorMapOptions from_message(const v1::ErrorMapOptions& message) {
  using Message = v1::ErrorMapOptions;
  return {
      .format = convert_enum<ErrorMapOptions::Format>(message.format(), Message::Format_IsValid,
                                                      "error_map.format"),
      .predictor = message.predictor(),
      .up_axis = convert_enum<ErrorMapOptions::UpAxis>(message.up_axis(), Message::UpAxis_IsValid,
                                                       "error_map.up_axis"),
  };
}

}  // namespace

ScoreOptions from_message(const v1::ScoreOptions& message) {
  ScoreOptions options;
  options.metrics.assign_range(message.metrics());
  options.models.assign_range(message.models());
  options.parameters.insert_range(message.parameters());
  options.channels = convert_enum<Channels>(message.channels(), v1::Channels_IsValid, "channels");
  options.align = message.align();
  if (message.has_error_map()) options.error_map = from_message(message.error_map());
  options.viewing_resolution = message.viewing_resolution();
  return options;
}

}  // namespace pcqa::translation
