#include "core/io/stream/decompressor.h"

#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <new>

#include "core/base/large_array.h"
#include "core/io/errors.h"
#include "core/io/scalar_type.h"

namespace pcqa::io {
namespace {

constexpr std::size_t kOutputBytes = 512UZ << 10;
constexpr std::string_view kGzipMagic = "\x1f\x8b";

class GzipDecompressor final : public Decompressor {
 public:
  explicit GzipDecompressor(ByteReader& compressed) : compressed_(compressed) {
    constexpr int kGzipWrapper = 16;
    if (inflateInit2(&stream_, kGzipWrapper + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  GzipDecompressor(const GzipDecompressor&) = delete;
  GzipDecompressor& operator=(const GzipDecompressor&) = delete;
  ~GzipDecompressor() override { inflateEnd(&stream_); }

  std::string_view get_name() const override { return "gzip"; }
  // zlib needs its 32 KiB window and about 7 KiB more.
  std::uint64_t estimate_memory_bytes() const override { return kOutputBytes + (64 << 10); }

  std::string_view next() override {
    stream_.next_out = reinterpret_cast<Bytef*>(output_.data());
    stream_.avail_out = kOutputBytes;
    while (stream_.avail_out == kOutputBytes && (in_member_ || start_member())) inflate_chunk();
    return {output_.data(), kOutputBytes - stream_.avail_out};
  }

 private:
  // Members may be concatenated. As gzip does, ignore whatever else follows one.
  bool start_member() {
    in_member_ = compressed_.peek(kGzipMagic.size()).starts_with(kGzipMagic);
    if (in_member_) inflateReset(&stream_);
    return in_member_;
  }

  void inflate_chunk() {
    const std::string_view input = compressed_.peek();
    stream_.next_in = reinterpret_cast<const Bytef*>(input.data());
    stream_.avail_in = input.size();
    const int status = inflate(&stream_, Z_NO_FLUSH);
    compressed_.consume(input.size() - stream_.avail_in);
    if (status == Z_BUF_ERROR) throw_error("the gzip data are truncated");
    if (status != Z_OK && status != Z_STREAM_END) {
      throw_error("the gzip data are damaged: {}",
                  stream_.msg != nullptr ? stream_.msg : zError(status));
    }
    in_member_ = status == Z_OK;
  }

  ByteReader& compressed_;
  LargeArray<char> output_ = LargeArray<char>(kOutputBytes);
  z_stream stream_{};
  bool in_member_ = false;
};

class ZstdDecompressor final : public Decompressor {
 public:
  explicit ZstdDecompressor(ByteReader& compressed) : compressed_(compressed) {
    if (!stream_) throw std::bad_alloc();
  }

  std::string_view get_name() const override { return "zstd"; }
  std::uint64_t estimate_memory_bytes() const override { return kOutputBytes + stream_bytes_; }

  std::string_view next() override {
    ZSTD_outBuffer output{output_.data(), output_.size(), 0};
    while (output.pos == 0 && (in_frame_ || !compressed_.peek().empty())) decompress_chunk(output);
    check_memory();
    return {output_.data(), output.pos};
  }

 private:
  // Holds the 8 MiB window of levels up to 19. Only --ultra and --long use more.
  static constexpr std::size_t kDefaultStreamBytes = 9UZ << 20;

  void decompress_chunk(ZSTD_outBuffer& output) {
    const std::string_view bytes = compressed_.peek();
    ZSTD_inBuffer input{bytes.data(), bytes.size(), 0};
    const std::size_t status = ZSTD_decompressStream(stream_.get(), &output, &input);
    compressed_.consume(input.pos);
    if (ZSTD_isError(status))
      throw_error("the zstd data cannot be read: {}", ZSTD_getErrorName(status));
    in_frame_ = status != 0;
    if (in_frame_ && bytes.empty() && output.pos == 0) throw_error("the zstd data are truncated");
  }

  // Each frame chooses its own window, but memory is reserved when only the first is known.
  void check_memory() {
    const std::size_t bytes = ZSTD_sizeof_DStream(stream_.get());
    if (stream_bytes_ == 0) stream_bytes_ = std::max(bytes, kDefaultStreamBytes);
    if (bytes > stream_bytes_) {
      throw_error<LimitError>("a later zstd frame needs a larger window than the first");
    }
  }

  ByteReader& compressed_;
  LargeArray<char> output_ = LargeArray<char>(kOutputBytes);
  std::unique_ptr<ZSTD_DStream, decltype(&ZSTD_freeDStream)> stream_{ZSTD_createDStream(),
                                                                     &ZSTD_freeDStream};
  std::size_t stream_bytes_ = 0;
  bool in_frame_ = false;
};

}  // namespace

std::unique_ptr<Decompressor> open_decompressor(ByteReader& compressed) {
  const std::string_view start = compressed.peek(sizeof(std::uint32_t));
  if (start.size() < sizeof(std::uint32_t)) return nullptr;
  // One headerless file in 65,536 starts with gzip's magic number, so the method and the reserved
  // flag bits are checked too.
  if (start.starts_with(kGzipMagic) && start[2] == Z_DEFLATED && (start[3] & 0xe0) == 0) {
    return std::make_unique<GzipDecompressor>(compressed);
  }
  const auto magic = load_scalar<std::uint32_t>(start.data());
  // pzstd begins with a skippable frame.
  if (magic == ZSTD_MAGICNUMBER ||
      (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START) {
    return std::make_unique<ZstdDecompressor>(compressed);
  }
  return nullptr;
}

}  // namespace pcqa::io
