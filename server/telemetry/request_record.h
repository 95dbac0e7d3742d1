#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/engine/assessment.h"
#include "server/clock.h"
#include "server/method.h"
#include "server/request_error.h"

namespace pcqa::server {

// The logged and counted data of one request: a distorted cloud, a call of another method,
// or the error that ends a Score call.
struct RequestRecord {
  RequestRecord(std::string id, Method method, std::string peer)
      : id(std::move(id)), method(method), peer(std::move(peer)) {}

  RequestStatus status() const { return error ? error->status() : RequestStatus::kOk; }

  std::string id;
  Method method;
  std::string peer;
  Clock::time_point start = Clock::now();
  std::string reference;
  std::string file;               // The name of the distorted or inspected file.
  std::vector<StageTime> stages;  // Server stages; core's are in `assessment`.
  std::optional<Assessment> assessment;
  std::optional<RequestError> error;
};

}  // namespace pcqa::server
