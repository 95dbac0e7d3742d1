#pragma once

#include <string_view>

namespace pcqa {

// A sequential stream of byte chunks.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  // Returns the next chunk, which is valid until the next call, or an empty view from the end of
  // the stream on. May block or throw: decoders propagate the exception.
  virtual std::string_view next() = 0;
};

}  // namespace pcqa
