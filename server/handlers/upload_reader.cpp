#include "server/handlers/upload_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <iterator>

#include "core/base/error.h"
#include "server/config/units.h"
#include "server/handlers/messages.h"

namespace pcqa::server {
namespace {

// Options and names are parsed without a reservation.
constexpr std::size_t kMaxParsedBytes = 64 << 10;
// Minimum progress per stall timeout, so that a very slow upload cannot hold memory indefinitely.
constexpr std::uint64_t kMinProgressBytes = kMiB;

}  // namespace

UploadReader::UploadReader(Call& call, const Settings& settings)
    : call_(call), settings_(settings) {}

v1::ScoreOptions UploadReader::read_options() {
  if (peek_part() != MessagePart::kOptions) return {};
  pending_part_ = MessagePart::kNone;
  return parsed_.options();
}

bool UploadReader::wait_for_file(Duration timeout) {
  return pending_part_ != MessagePart::kNone || call_.wait_for_message(timeout);
}

std::optional<std::string> UploadReader::start_next_file() {
  const MessagePart part = peek_part();
  if (part == MessagePart::kClosed) return std::nullopt;
  if (part == MessagePart::kUnreadable) {
    throw InputError("a message is empty, damaged or over 64 KiB, or its text is not UTF-8");
  }
  if (part != MessagePart::kBegin) {
    throw InputError(part == MessagePart::kOptions ? "options may only be the first message"
                                                   : "each file must start with a `begin` message");
  }
  pending_part_ = MessagePart::kNone;
  in_file_ = true;
  remaining_timeout_ = settings_.stall_timeout;
  begin_ = parsed_.begin();
  return parsed_.begin().name();
}

DecodeOptions UploadReader::add_file_options(DecodeOptions options) const {
  options.limits = settings_.limits;
  options.name = begin_.name();
  options.format = begin_.format();
  options.colour_bits = std::min<std::uint32_t>(begin_.colour_bits(), INT_MAX);
  options.size_hint_bytes = begin_.size();
  return options;
}

std::string_view UploadReader::next() {
  if (begin_.size() > settings_.limits.max_bytes) {
    throw LimitError(fmt::format("the file has {} bytes, over the server's limit of {}",
                                 begin_.size(), settings_.limits.max_bytes));
  }
  while (in_file_ && unread_.empty()) {
    if (!read_next_chunk()) throw InputError("the upload was cut off: it has no `end` message");
  }
  if (!in_file_) return {};
  const std::string_view slice = unread_.front();
  unread_.pop_front();
  return slice;
}

bool UploadReader::skip_chunk() {
  unread_.clear();
  if (in_file_) read_next_chunk();
  return in_file_;
}

void UploadReader::wait_for_chunk() {
  const auto timeout = std::chrono::duration_cast<Duration>(remaining_timeout_);
  const Clock::time_point start = Clock::now();
  if (timeout < Duration::zero() || !call_.wait_for_message(timeout)) {
    throw RequestError(
        RequestStatus::kTimeout,
        fmt::format("the upload stalled: less than {} came in {}", format_size(kMinProgressBytes),
                    format_duration(settings_.stall_timeout)));
  }
  remaining_timeout_ -= Clock::now() - start;
}

bool UploadReader::read_next_chunk() {
  wait_for_chunk();
  const MessagePart part = peek_part();
  in_file_ = part == MessagePart::kChunk;
  // Anything else is left for start_next_file(), so that only this file fails.
  if (part != MessagePart::kChunk && part != MessagePart::kEnd) return false;
  pending_part_ = MessagePart::kNone;
  return true;
}

UploadReader::MessagePart UploadReader::peek_part() {
  if (pending_part_ == MessagePart::kNone) {
    std::optional<ByteSlices> message = read_message(call_, settings_.stall_timeout);
    pending_part_ = message ? classify_message(std::move(*message)) : MessagePart::kClosed;
  }
  return pending_part_;
}

UploadReader::MessagePart UploadReader::classify_message(ByteSlices message) {
  if (!strip_to_chunk(message)) {
    if (get_byte_count(message) > kMaxParsedBytes || !parse_message(message, parsed_))
      return MessagePart::kUnreadable;
    if (parsed_.has_options()) return MessagePart::kOptions;
    if (parsed_.has_begin()) return MessagePart::kBegin;
    if (parsed_.has_end()) return MessagePart::kEnd;
    if (!parsed_.has_chunk()) return MessagePart::kUnreadable;
    message = {parsed_.chunk()};
  }
  const Seconds max_timeout = settings_.stall_timeout;
  remaining_timeout_ = std::min(
      max_timeout, remaining_timeout_ + max_timeout * get_byte_count(message) / kMinProgressBytes);
  std::ranges::copy_if(message, std::back_inserter(unread_),
                       [](std::string_view slice) { return !slice.empty(); });
  return MessagePart::kChunk;
}

}  // namespace pcqa::server
