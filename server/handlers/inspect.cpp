#include "core/base/error.h"
#include "core/engine/cloud_summary.h"
#include "server/handlers/handlers.h"
#include "server/handlers/upload_reader.h"
#include "server/translation/results.h"

namespace pcqa::server {

void handle_inspect(const CallContext& context) {
  UploadReader uploads(context.call, context.service.settings);
  const std::optional<std::string> name = uploads.start_next_file();
  if (!name) throw InputError("the call ended without a file");
  context.record.file = *name;

  DecodeOptions options = uploads.add_file_options({});
  options.on_header = [&](const CloudHeader& header) {
    context.reservation.reserve(header.decode_bytes, context.call.stop_token());
  };
  options.on_resize = [&](const CloudHeader& header) {
    context.reservation.check_within_budget(header.decode_bytes);
    if (!context.reservation.try_resize(header.decode_bytes)) {
      throw RequestError::make_no_memory_error();
    }
  };
  const CloudSummary summary = summarise_cloud(uploads, options, context.workers);

  v1::InspectResponse response;
  response.set_name(*name);
  translation::fill_message(response, summary);
  context.call.write(response.SerializeAsString());
}

}  // namespace pcqa::server
