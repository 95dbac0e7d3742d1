#include "core/io/stream/byte_reader.h"

#include <algorithm>
#include <utility>

#include "core/io/errors.h"
#include "core/io/stream/array_growth.h"

namespace pcqa::io {
namespace {

// Bounds the work between two polls for cancellation, however large the source's chunks are.
constexpr std::size_t kWindowBytes = 4UZ << 20;

}  // namespace

ByteReader::ByteReader(ByteSource& source, std::uint64_t max_bytes, const Workers& workers,
                       std::string stage)
    : source_(source), max_bytes_(max_bytes), workers_(workers), stage_(std::move(stage)) {}

std::string_view ByteReader::peek_lines(std::size_t max_bytes) {
  peek_line(max_bytes);
  return window_.substr(0, window_.rfind('\n') + 1);
}

std::string_view ByteReader::peek_line(std::size_t max_bytes, char terminator) {
  if (peek().empty()) return {};
  const std::size_t first_end = window_.find(terminator);
  if (first_end != std::string_view::npos) return window_.substr(0, first_end + 1);

  copy_window_to_buffer();
  while (buffer_.back() != terminator && buffer_.size() <= max_bytes && fetch_chunk()) {
    const std::size_t capacity = max_bytes + 1 - buffer_.size();
    const std::size_t end = rest_.substr(0, capacity).find(terminator);
    buffer_ += take_bytes(end == std::string_view::npos ? capacity : end + 1);
  }
  if (buffer_.back() != terminator) buffer_ += terminator;
  window_ = buffer_;
  return window_;
}

std::string_view ByteReader::peek_until(std::size_t max_bytes,
                                        const std::function<bool(std::string_view)>& is_complete) {
  // The prefix grows geometrically, so the source is not read far beyond what is required.
  for (std::size_t requested = 1;;) {
    const std::string_view prefix = peek(requested).substr(0, max_bytes);
    if (prefix.size() < requested || prefix.size() == max_bytes || is_complete(prefix))
      return prefix;
    requested = std::min(max_bytes, prefix.size() + prefix.size() / 4 + 1);
  }
}

bool ByteReader::skip(std::uint64_t count) {
  while (count > 0 && !peek().empty()) {
    const std::size_t step = std::min<std::uint64_t>(count, window_.size());
    consume(step);
    count -= step;
  }
  return count == 0;
}

void ByteReader::skip_padding(const std::function<void(std::string_view)>& check) {
  for (std::size_t allowed = kMaxPaddingBytes; !peek().empty();) {
    if (allowed == 0) {
      throw_error<LimitError>(
          "the padding that follows the declared data is over the limit of {} bytes",
          kMaxPaddingBytes);
    }
    const std::string_view bytes = window_.substr(0, allowed);
    if (check) check(bytes);
    consume(bytes.size());
    allowed -= bytes.size();
  }
}

// Makes `rest_` non-empty unless the file has ended. This may invalidate the previous chunk.
bool ByteReader::fetch_chunk() {
  workers_.check_cancelled();
  if (rest_.empty()) {
    rest_ = source_.next();
    fetched_ += rest_.size();
    if (fetched_ > max_bytes_) {
      throw_error<LimitError>("the file is over the limit of {} bytes{}", max_bytes_, stage_);
    }
  }
  return !rest_.empty();
}

std::string_view ByteReader::take_bytes(std::size_t max_bytes) {
  const std::string_view taken = rest_.substr(0, max_bytes);
  rest_.remove_prefix(taken.size());
  return taken;
}

void ByteReader::copy_window_to_buffer() { buffer_ = std::string(window_); }

void ByteReader::extend_window(std::size_t count) {
  if (window_.empty() && fetch_chunk()) window_ = take_bytes(kWindowBytes);
  if (window_.size() >= count) return;
  copy_window_to_buffer();
  while (buffer_.size() < count && fetch_chunk()) buffer_ += take_bytes(count - buffer_.size());
  window_ = buffer_;
}

LargeArray<char> read_into_array(ByteReader& reader, std::size_t count,
                                 const std::function<void(std::size_t)>& before_growth) {
  LargeArray<char> array;
  std::size_t size = 0;
  while (size < count && !reader.peek().empty()) {
    const std::string_view bytes = reader.peek().substr(0, count - size);
    if (before_growth) before_growth(size + bytes.size());
    grow_array(array, size + bytes.size(), count);
    std::ranges::copy(bytes, array.data() + size);
    size += bytes.size();
    reader.consume(bytes.size());
  }
  array.resize(size);
  return array;
}

}  // namespace pcqa::io
