#include "server/handlers/messages.h"

#include <google/protobuf/io/coded_stream.h>

#include <algorithm>

#include "core/base/error.h"
#include "pcqa/v1/service.pb.h"
#include "server/config/units.h"

namespace pcqa::server {
namespace {

std::string join_slices(const ByteSlices& message, std::size_t max_bytes = std::string::npos) {
  std::string bytes;
  for (const std::string_view slice : message) bytes += slice.substr(0, max_bytes - bytes.size());
  return bytes;
}

}  // namespace

std::optional<ByteSlices> read_message(Call& call, Duration stall_timeout) {
  if (!call.wait_for_message(stall_timeout)) {
    throw RequestError(RequestStatus::kTimeout,
                       "the upload stalled: nothing came for " + format_duration(stall_timeout));
  }
  return call.take_message();
}

ByteSlices read_request(Call& call, Duration stall_timeout) {
  std::optional<ByteSlices> request = read_message(call, stall_timeout);
  if (!request) throw InputError("the call has no request");
  return std::move(*request);
}

std::size_t get_byte_count(const ByteSlices& message) {
  std::size_t size = 0;
  for (const std::string_view slice : message) size += slice.size();
  return size;
}

bool parse_message(const ByteSlices& message, google::protobuf::MessageLite& parsed) {
  return parsed.ParseFromString(join_slices(message));
}

bool strip_to_chunk(ByteSlices& message) {
  constexpr std::uint32_t kLengthDelimited = 2;
  constexpr std::uint32_t kChunkTag = v1::ScoreRequest::kChunkFieldNumber << 3 | kLengthDelimited;
  constexpr std::size_t kMaxTagAndLengthBytes = 6;

  const std::string head = join_slices(message, kMaxTagAndLengthBytes);
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const std::uint8_t*>(head.data()),
                                               static_cast<int>(head.size()));
  std::uint32_t length = 0;
  if (input.ReadTag() != kChunkTag || !input.ReadVarint32(&length)) return false;
  std::size_t prefix = input.CurrentPosition();
  if (prefix + length != get_byte_count(message)) return false;
  for (std::string_view& slice : message) {
    const std::size_t cut = std::min(prefix, slice.size());
    slice.remove_prefix(cut);
    prefix -= cut;
  }
  return true;
}

}  // namespace pcqa::server
