#pragma once

#include <deque>
#include <optional>
#include <string>

#include "core/io/byte_source.h"
#include "pcqa/v1/service.pb.h"
#include "server/config/settings.h"
#include "server/transport/call.h"

namespace pcqa::server {

// The files that arrive on a Score or Inspect call, one after another. As a ByteSource it is the
// current file. An error inside a file fails that file alone; one between files ends the call.
class UploadReader final : public ByteSource {
 public:
  UploadReader(Call& call, const Settings& settings);

  // The call's first message if that holds options, and else the defaults.
  v1::ScoreOptions read_options();

  // Whether start_next_file() can go on without waiting, within `timeout`.
  bool wait_for_file(Duration timeout);

  // Starts the next file and gives its name, or nothing if the caller has sent its last.
  std::optional<std::string> start_next_file();

  // Adds the limits to `options`, and what the caller stated about the current file.
  DecodeOptions add_file_options(DecodeOptions options) const;

  std::string_view next() override;

  // Drops the current file's next message. Returns false once the file has no more.
  bool skip_chunk();

 private:
  enum class MessagePart { kNone, kOptions, kBegin, kChunk, kEnd, kUnreadable, kClosed };

  // Reads a message, unless one is already pending.
  MessagePart peek_part();
  MessagePart classify_message(ByteSlices message);
  // Consumes one message of the current file. Returns false if the file was cut off.
  bool read_next_chunk();
  // Throws a timeout RequestError if the file comes too slowly.
  void wait_for_chunk();

  Call& call_;
  const Settings& settings_;
  MessagePart pending_part_ = MessagePart::kNone;
  v1::ScoreRequest parsed_;  // InspectRequest is a subset, with the same field numbers.
  std::deque<std::string_view> unread_;
  bool in_file_ = false;
  // The remaining wait for the current file. Each received byte extends it, up to the stall
  // timeout.
  Seconds remaining_timeout_{};
  v1::CloudBegin begin_;
};

}  // namespace pcqa::server
