#include "client/library/file_sender.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>
#include <zstd.h>

#include <array>
#include <new>
#include <string_view>

#include "client/library/call.h"
#include "pcqa/v1/service.pb.h"

namespace pcqa::client {
namespace {

// The first chunk fits HTTP/2's initial window, so the server sees the header without a round trip.
constexpr std::size_t kFirstChunkBytes = 60 << 10;

// A file is framed alike in both calls, so ScoreRequest serves for both.
static_assert(+v1::ScoreRequest::kBeginFieldNumber == v1::InspectRequest::kBeginFieldNumber &&
              +v1::ScoreRequest::kChunkFieldNumber == v1::InspectRequest::kChunkFieldNumber &&
              +v1::ScoreRequest::kEndFieldNumber == v1::InspectRequest::kEndFieldNumber);

// What precedes `size` bytes to make them a request with that `chunk`. The file is thus read
// straight into the memory that gRPC sends, where building a message would copy it once more.
grpc::Slice make_chunk_prefix(std::size_t size) {
  using google::protobuf::internal::WireFormatLite;
  std::array<std::uint8_t, 16> prefix{};
  std::uint8_t* end =
      WireFormatLite::WriteTagToArray(v1::ScoreRequest::kChunkFieldNumber,
                                      WireFormatLite::WIRETYPE_LENGTH_DELIMITED, prefix.data());
  end = google::protobuf::io::CodedOutputStream::WriteVarint64ToArray(size, end);
  return {prefix.data(), static_cast<std::size_t>(end - prefix.data())};
}

// A slice of at most `capacity` bytes. `fill` writes them, and returns how many.
template <typename Fill>
grpc::Slice make_filled_slice(std::size_t capacity, const Fill& fill) {
  const grpc_slice memory = grpc_slice_malloc_large(capacity);
  const grpc::Slice owner(memory, grpc::Slice::STEAL_REF);
  return owner.sub(0, fill({reinterpret_cast<char*>(memory.data.refcounted.bytes), capacity}));
}

// The server unwraps one layer of compression, so a gzip or zstd file must not get another.
bool may_be_compressed(const grpc::Slice& first_chunk) {
  const std::string_view start(reinterpret_cast<const char*>(first_chunk.begin()),
                               first_chunk.size());
  return start.size() < 4 || start.starts_with("\x1f\x8b") ||
         start.starts_with("\x28\xb5\x2f\xfd") || start.substr(1, 3) == "\x2a\x4d\x18";
}

// Frames in a row are one zstd file.
grpc::Slice compress_to_zstd_frame(const grpc::Slice& chunk) {
  return make_filled_slice(ZSTD_compressBound(chunk.size()), [&](std::span<char> frame) {
    const std::size_t size =
        ZSTD_compress(frame.data(), frame.size(), chunk.begin(), chunk.size(), ZSTD_CLEVEL_DEFAULT);
    if (ZSTD_isError(size)) throw std::bad_alloc();
    return size;
  });
}

}  // namespace

bool FileSender::send_next_message(Call& call) {
  // Even `begin` waits for the first bytes: the server allows longer silences between files.
  if (!skip_to_end_ && !upload_->is_readable(offset_)) return false;
  v1::ScoreRequest request;
  if (!begun_) {
    request.mutable_begin()->set_name(upload_->name());
    request.mutable_begin()->set_size(upload_->size());
    request.mutable_begin()->set_format(escape_invalid_utf8(upload_->source().format()));
    request.mutable_begin()->set_colour_bits(upload_->source().colour_bits());
    begun_ = true;
  } else if (!skip_to_end_ && send_chunk(call)) {
    return true;
  } else {
    request.mutable_end();
    done_ = true;
  }
  call.write(request);
  return true;
}

bool FileSender::send_chunk(Call& call) {
  grpc::Slice chunk =
      make_filled_slice(offset_ == 0 ? kFirstChunkBytes : kChunkBytes,
                        [&](std::span<char> buffer) { return upload_->read(offset_, buffer); });
  if (chunk.size() == 0) return false;
  if (offset_ == 0 && may_be_compressed(chunk)) compress_ = false;
  offset_ += chunk.size();
  if (compress_) chunk = compress_to_zstd_frame(chunk);
  const std::array parts{make_chunk_prefix(chunk.size()), chunk};
  call.write(grpc::ByteBuffer(parts.data(), parts.size()));
  return true;
}

}  // namespace pcqa::client
