#pragma once

#include <memory>

#include "client/library/client.h"

namespace pcqa::client {

class ScoreStream;

// Keeps one reference ready in a server, and scores encodes against it as they appear. If the
// server closes the idle stream, or is lost, the reference is sent again unnoticed. A reference
// file may be deleted meanwhile, but not rewritten in place. For one thread at a time.
class Session {
 public:
  // Opens the reference, or throws InputError. It is sent with the first encode.
  Session(const Client& client, const v1::ScoreOptions& options, const CloudSource& reference);
  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  ~Session();

  // Answers and throws as Client::score does. The session stays usable after an exception.
  v1::Answer score(const CloudSource& distorted, const ErrorMapHandler& on_error_map = {});

 private:
  std::unique_ptr<ScoreStream> stream_;
};

}  // namespace pcqa::client
