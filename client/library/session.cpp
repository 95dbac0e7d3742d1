#include "client/library/session.h"

#include "client/library/score_stream.h"

namespace pcqa::client {

Session::Session(const Client& client, const v1::ScoreOptions& options,
                 const CloudSource& reference)
    : stream_(std::make_unique<ScoreStream>(client.connection_, Cancellation{client.is_cancelled_},
                                            options, reference)) {}

Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

v1::Answer Session::score(const CloudSource& distorted, const ErrorMapHandler& on_error_map) {
  v1::Answer result;
  stream_->score(
      {&distorted, 1}, ScoreStream::StreamLifetime::kStayOpen,
      [&](std::size_t /*index*/, const v1::Answer& answer) { result = answer; }, on_error_map);
  return result;
}

}  // namespace pcqa::client
