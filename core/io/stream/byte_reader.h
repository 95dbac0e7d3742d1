#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "core/base/large_array.h"
#include "core/base/workers.h"
#include "core/io/byte_source.h"

namespace pcqa::io {

inline constexpr std::size_t kMaxPaddingBytes = 16UZ << 20;

// Provides contiguous views across chunk boundaries, and copies only the row or line that spans two
// chunks. Enforces the size limit and polls for cancellation. A view is valid until the next peek
// or skip.
class ByteReader {
 public:
  // `stage` completes the message for a source longer than `max_bytes`.
  ByteReader(ByteSource& source, std::uint64_t max_bytes, const Workers& workers,
             std::string stage = "");

  // Returns the buffered unread bytes: at least `count`, unless the stream ends first.
  std::string_view peek(std::size_t count = 1) {
    if (window_.size() < count) extend_window(count);
    return window_;
  }

  // Returns exactly the next `count` bytes, unless the stream ends first.
  std::string_view peek_exactly(std::size_t count) { return peek(count).substr(0, count); }

  // Returns a prefix that satisfies `is_complete`, has `max_bytes` bytes, or ends the stream.
  std::string_view peek_until(std::size_t max_bytes,
                              const std::function<bool(std::string_view)>& is_complete);

  bool starts_with(std::string_view prefix) { return peek(prefix.size()).starts_with(prefix); }

  // Returns the next line with its terminator, which is appended if the file lacks it; empty at the
  // end. A line longer than `max_bytes` may be truncated, but stays longer than `max_bytes`.
  std::string_view peek_line(std::size_t max_bytes, char terminator = '\n');

  // Like peek_line, and includes all further complete lines that are buffered.
  std::string_view peek_lines(std::size_t max_bytes);

  // Marks peeked bytes as read.
  void consume(std::size_t count) { window_.remove_prefix(count); }

  // False if the file ends first.
  bool skip(std::uint64_t count);

  void skip_to_end() { skip(UINT64_MAX); }

  // Consumes the bytes after the declared data, and passes them to `check`. Throws LimitError
  // beyond 16 MiB, so that an endless input is not read up to the size limit.
  void skip_padding(const std::function<void(std::string_view)>& check = {});

 private:
  bool fetch_chunk();
  std::string_view take_bytes(std::size_t max_bytes);
  void copy_window_to_buffer();
  void extend_window(std::size_t count);

  ByteSource& source_;
  const std::uint64_t max_bytes_;
  const Workers& workers_;
  const std::string stage_;
  std::uint64_t fetched_ = 0;
  std::string buffer_;
  std::string_view window_;  // The next unread bytes, in `buffer_` or in the source's chunk.
  std::string_view rest_;    // What follows them in the source's chunk.
};

// Reads the next `count` bytes into one array, or fewer if the stream ends first. `before_growth`
// receives each size before the array reaches it.
LargeArray<char> read_into_array(ByteReader& reader, std::size_t count,
                                 const std::function<void(std::size_t)>& before_growth = {});

}  // namespace pcqa::io
