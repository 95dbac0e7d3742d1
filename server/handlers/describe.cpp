#include "core/search/backend.h"
#include "server/handlers/handlers.h"
#include "server/handlers/messages.h"
#include "server/process/instance_id.h"
#include "server/translation/descriptions.h"

namespace pcqa::server {
namespace {

void fill_description(v1::Limits& message, const Settings& settings) {
  using std::chrono::ceil;
  using std::chrono::seconds;
  message.set_max_points(settings.limits.max_points);
  message.set_max_bytes(settings.limits.max_bytes);
  message.set_max_header_bytes(settings.limits.max_header_bytes);
  message.set_memory_budget(settings.memory_budget);
  message.set_stall_timeout_seconds(ceil<seconds>(settings.stall_timeout).count());
  message.set_idle_timeout_seconds(ceil<seconds>(settings.idle_timeout).count());
}

}  // namespace

void handle_describe(const CallContext& context) {
  const Settings& settings = context.service.settings;
  const ModelStore& models = context.service.models;
  read_request(context.call, settings.stall_timeout);

  v1::DescribeResponse response;
  response.set_server_version(std::string(kVersion));
  translation::add_metric_descriptions(response);
  translation::add_model_descriptions(response, models);
  fill_description(*response.mutable_limits(), settings);
  response.set_threads(settings.threads);
  response.set_search(settings.search);
  response.set_device(settings.device);
  response.set_instruction_set(get_instruction_set());
  response.set_instance(get_instance_id());
  context.call.write(response.SerializeAsString());
}

}  // namespace pcqa::server
