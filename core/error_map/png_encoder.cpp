#include "core/error_map/png_encoder.h"

#include <zlib.h>

#include <array>
#include <bit>
#include <cstdint>
#include <new>
#include <vector>

namespace pcqa::error_map {
namespace {

std::string encode_big_endian(std::uint32_t value) {
  const auto bytes = std::bit_cast<std::array<char, 4>>(std::byteswap(value));
  return {bytes.begin(), bytes.end()};
}

std::string make_chunk(std::string_view type, std::string_view data) {
  const std::string body = std::string(type).append(data);
  const uLong crc = crc32_z(0, reinterpret_cast<const Bytef*>(body.data()), body.size());
  return encode_big_endian(data.size()) + body + encode_big_endian(crc);
}

// A part of the file's one zlib stream.
struct CompressedStrip {
  std::string chunk;
  uLong checksum;  // The Adler-32 of the filtered rows.
  z_off_t size;
};

CompressedStrip compress_strip(const Image& image, int begin, int end) {
  // PNG's Sub filter turns the background into zeros, for which run-length coding is enough.
  constexpr Bytef kSubFilter = 1;
  const std::size_t row_size = 1 + 3 * image.width();
  std::vector<Bytef> rows((end - begin) * row_size, kSubFilter);
  for (int y = begin; y < end; ++y) {
    const std::uint8_t* in = image.get_row_bytes(y);
    Bytef* out = &rows[(y - begin) * row_size + 1];
    std::copy_n(in, 3, out);
    for (std::size_t i = 3; i < row_size - 1; ++i) out[i] = in[i] - in[i - 3];
  }

  z_stream stream{};
  constexpr int kRawDeflate = -MAX_WBITS, kMemoryLevel = 8, kFlushBytes = 16;
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kRawDeflate, kMemoryLevel, Z_RLE) != Z_OK) {
    throw std::bad_alloc();
  }
  std::string data(deflateBound(&stream, rows.size()) + kFlushBytes, '\0');
  stream.next_in = rows.data();
  stream.avail_in = rows.size();
  stream.next_out = reinterpret_cast<Bytef*>(data.data());
  stream.avail_out = data.size();
  // A sync flush ends on a byte boundary, so the strips can be concatenated.
  deflate(&stream, end == image.height() ? Z_FINISH : Z_SYNC_FLUSH);
  data.resize(stream.total_out);
  deflateEnd(&stream);
  return {make_chunk("IDAT", data), adler32_z(1, rows.data(), rows.size()), std::ssize(rows)};
}

}  // namespace

std::string compress_as_png(const Image& image, const Workers& workers) {
  using namespace std::string_literals;
  constexpr std::size_t kStripHeight = 32;
  std::vector<CompressedStrip> strips((image.height() + kStripHeight - 1) / kStripHeight);
  workers.for_each_range(image.height(), kStripHeight, [&](std::size_t begin, std::size_t end) {
    strips[begin / kStripHeight] = compress_strip(image, begin, end);
  });

  const std::string pixel_format = "\x08\x02\0\0\0"s;  // 8-bit RGB, not interlaced.
  const std::string zlib_header = "\x78\x01";
  std::string file = "\x89PNG\r\n\x1a\n" +
                     make_chunk("IHDR", encode_big_endian(image.width()) +
                                            encode_big_endian(image.height()) + pixel_format) +
                     make_chunk("IDAT", zlib_header);
  uLong checksum = 1;
  for (const CompressedStrip& strip : strips) {
    file += strip.chunk;
    checksum = adler32_combine(checksum, strip.checksum, strip.size);
  }
  return file + make_chunk("IDAT", encode_big_endian(checksum)) + make_chunk("IEND", "");
}

}  // namespace pcqa::error_map
