#include "server/handlers/translate.h"

#include "server/translation/options.h"
#include "server/translation/results.h"

namespace pcqa::server {
namespace {

v1::Error::Cause to_error_cause(RequestStatus status) {
  switch (status) {
    case RequestStatus::kBadInput:
      return v1::Error::CAUSE_BAD_INPUT;
    case RequestStatus::kOverLimit:
      return v1::Error::CAUSE_OVER_LIMIT;
    case RequestStatus::kBusy:
      return v1::Error::CAUSE_BUSY;
    case RequestStatus::kComputeTimeout:
      return v1::Error::CAUSE_TIMEOUT;
    case RequestStatus::kDeviceError:
      return v1::Error::CAUSE_DEVICE;
    default:
      return v1::Error::CAUSE_INTERNAL;
  }
}

void fill_message(v1::Error& message, const RequestError& error) {
  message.set_cause(to_error_cause(error.status()));
  message.set_message(error.what());
  message.set_retryable(error.status() == RequestStatus::kBusy ||
                        error.status() == RequestStatus::kDeviceError);
  message.set_declare_points(error.declare_points());
}

}  // namespace

ScoreOptions from_message(const v1::ScoreOptions& message, const ServiceContext& service) {
  ScoreOptions options = translation::from_message(message);
  options.search = service.settings.get_search_backend();
  options.backend = service.backend;
  return options;
}

v1::Answer to_message(const RequestRecord& cloud, const ModelStore& models) {
  v1::Answer answer;
  answer.set_reference(cloud.reference);
  answer.set_distorted(cloud.file);
  answer.set_request_id(cloud.id);
  if (cloud.error) {
    fill_message(*answer.mutable_error(), *cloud.error);
    return answer;
  }
  translation::fill_message(answer, *cloud.assessment, models);
  return answer;
}

}  // namespace pcqa::server
