#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "pcqa/v1/service.pb.h"

namespace pcqa::output {

using Json = nlohmann::ordered_json;

// As in protobuf's JSON mapping, non-finite values are the strings "Infinity", "-Infinity" and
// "NaN", and an integral value has no fraction.
Json make_json_number(double value);

// One line of JSON, with its newline.
std::string format_json_line(const Json& json);

// Fields keep their names from the .proto file, zeros are printed, maps are sorted, and 64-bit
// counts are numbers.
std::string format_message_json(const google::protobuf::Message& message);

// A failed cloud has `error` and no `results`. Only it has a `request_id`, so that equal results
// are equal text.
std::string format_answer_json(const v1::Answer& answer);

}  // namespace pcqa::output
