#pragma once

#include <optional>

#include "server/transport/call.h"

namespace google::protobuf {
class MessageLite;
}

namespace pcqa::server {

// Throws a timeout RequestError if the caller sends nothing for `stall_timeout`. Returns nullopt if
// it has closed its side.
std::optional<ByteSlices> read_message(Call& call, Duration stall_timeout);

// Reads the request of a unary call.
ByteSlices read_request(Call& call, Duration stall_timeout);

std::size_t get_byte_count(const ByteSlices& message);

// Returns false if the message is damaged, or its text is not UTF-8.
bool parse_message(const ByteSlices& message, google::protobuf::MessageLite& parsed);

// If a ScoreRequest or InspectRequest is a chunk and nothing else, trims `message` to the chunk's
// bytes. So a file reaches its decoder without being copied.
bool strip_to_chunk(ByteSlices& message);

}  // namespace pcqa::server
