#pragma once

#include <string>

#include "client/library/cloud_source.h"
#include "pcqa/v1/service.pb.h"

namespace pcqa::client {

// Stands in for the server's answer, for a cloud that got none.
inline v1::Answer make_error_answer(const std::string& reference, const std::string& distorted,
                                    const std::string& message,
                                    v1::Error::Cause cause = v1::Error::CAUSE_BAD_INPUT) {
  v1::Answer answer;
  answer.set_reference(reference);
  answer.set_distorted(distorted);
  answer.mutable_error()->set_cause(cause);
  answer.mutable_error()->set_message(escape_invalid_utf8(message));
  return answer;
}

}  // namespace pcqa::client
