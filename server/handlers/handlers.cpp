#include "server/handlers/handlers.h"

#include <algorithm>
#include <array>

namespace pcqa::server {
namespace {

// In the order of Method.
constexpr std::array kHandlers = {handle_score, handle_describe, handle_inspect, handle_predict};
static_assert(kHandlers.size() == kMethodNames.size());

// Before its first reservation a call has only small messages to send.
constexpr auto kMaxSilenceBeforeAdmission = std::chrono::milliseconds(500);

// Ends a call that holds a slot and sends nothing, while new calls are rejected for lack of one.
void throw_if_wasting_call_slot(const Settings& settings, const MemoryReservation& reservation,
                                Duration silence) {
  const Duration limit = reservation.bytes() == 0 ? kMaxSilenceBeforeAdmission
                                                  : std::max<Duration>(settings.stall_timeout / 3,
                                                                       kMaxSilenceBeforeAdmission);
  if (silence < limit || !reservation.is_call_slot_requested()) return;
  throw RequestError(RequestStatus::kBusy,
                     "the server is busy: this call sent nothing while another needed its slot");
}

}  // namespace

void serve_call(const ServiceContext& service, Call& call) {
  RequestRecord record(call.id(), call.method(), call.peer());
  try {
    service.tokens.check(call.authorization());
    call.start_heartbeats();
    MemoryReservation reservation(service.admission);
    call.set_silence_handler([&](Duration silence) {
      throw_if_wasting_call_slot(service.settings, reservation, silence);
    });
    const Workers workers(service.pool,
                          [stop = call.stop_token()] { return stop.stop_requested(); });
    kHandlers[static_cast<std::size_t>(call.method())](
        {service, call, reservation, workers, record});
  } catch (const std::exception&) {
    record.error = RequestError::from_current_exception(record.file);
  }
  record.error = call.finish(record.error);
  // Score has recorded each of its distorted clouds.
  if (record.error || call.method() != Method::kScore) service.telemetry.record(record);
}

}  // namespace pcqa::server
