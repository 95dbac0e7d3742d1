#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "client/library/upload.h"

namespace pcqa::client {

class Call;

// Writes one file to a Score or Inspect call: begin, chunks, end.
class FileSender {
 public:
  FileSender(std::shared_ptr<Upload> upload, bool compress)
      : upload_(std::move(upload)), compress_(compress) {}

  const std::shared_ptr<Upload>& upload() const { return upload_; }
  bool is_done() const { return done_; }

  // Writes the next message. False if a pipe has no bytes for it yet.
  bool send_next_message(Call& call);

  // Skips to the end message, for a file that the server has already refused.
  void skip_to_end() { skip_to_end_ = true; }

 private:
  bool send_chunk(Call& call);

  std::shared_ptr<Upload> upload_;
  bool compress_;
  std::uint64_t offset_ = 0;
  bool begun_ = false;
  bool skip_to_end_ = false;
  bool done_ = false;
};

}  // namespace pcqa::client
