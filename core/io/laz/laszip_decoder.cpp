#include "core/io/laz/laszip_decoder.h"

#include <cstring>
#include <istream>
#include <streambuf>
#include <string>
#include <utility>

#include "core/io/errors.h"

#ifdef PCQA_HAS_LASZIP
#include <laszip/laszip_api.h>
#endif

namespace pcqa::io {

void throw_damaged_laz(std::string_view cause) {
  throw_error("the LAZ data are damaged or truncated: {}", cause);
}

#ifdef PCQA_HAS_LASZIP
namespace {

// A seekable stream of `prefix` followed by `body`, which is not copied. It has no get area, so
// that it sees each byte being read and can bound LASzip's recursion.
class PrefixedBuffer final : public std::streambuf {
 public:
  PrefixedBuffer(std::string prefix, std::string_view body)
      : prefix_(std::move(prefix)), body_(body), offset_(-std::ssize(prefix_)) {}

  std::int64_t get_body_offset() const { return offset_; }

  // LASzip's GPS time decoder calls itself for each switch of sequence, without a limit, so damaged
  // data can overflow the stack. Valid data switch once a point. After this call, the stream ends
  // for a caller that is more than 32 KiB deeper in the stack.
  void limit_stack_depth() { min_frame_address_ = get_frame_address() - (32 << 10); }

 private:
  [[gnu::always_inline]] static std::uintptr_t get_frame_address() {
    return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  }

  std::string_view get_unread_segment() const {
    return offset_ >= 0 ? body_.substr(offset_)
                        : std::string_view(prefix_).substr(std::ssize(prefix_) + offset_);
  }

  int_type uflow() override {
    if (offset_ >= std::ssize(body_) || get_frame_address() < min_frame_address_) [[unlikely]]
      return traits_type::eof();
    const char byte = offset_ >= 0 ? body_[offset_] : prefix_[std::ssize(prefix_) + offset_];
    ++offset_;
    return traits_type::to_int_type(byte);
  }

  std::streamsize xsgetn(char* output, std::streamsize count) override {
    std::streamsize copied = 0;
    while (copied < count && offset_ < std::ssize(body_)) {
      const std::size_t size = get_unread_segment().copy(output + copied, count - copied);
      copied += size;
      offset_ += size;
    }
    return copied;
  }

  pos_type seekoff(off_type distance, std::ios::seekdir direction,
                   std::ios::openmode mode) override {
    if (direction == std::ios::cur) distance += std::ssize(prefix_) + offset_;
    if (direction == std::ios::end) distance += std::ssize(prefix_) + std::ssize(body_);
    return seekpos(distance, mode);
  }

  pos_type seekpos(pos_type position, std::ios::openmode /*mode*/) override {
    const off_type index = position;
    if (index < 0 || index > std::ssize(prefix_) + std::ssize(body_)) return -1;
    offset_ = index - std::ssize(prefix_);
    return position;
  }

  const std::string prefix_;
  const std::string_view body_;
  std::int64_t offset_;  // In `body_`; negative in `prefix_`.
  std::uintptr_t min_frame_address_ = 0;
};

// A LAS 1.4 header, LASzip's record, and for chunked data the offset of the chunk table.
std::string make_laz_prefix(const LasHeader& header, std::uint32_t points_per_chunk,
                            std::optional<std::uint64_t> table_offset) {
  constexpr std::size_t kRecord = 375;  // The size of the header.
  constexpr std::size_t kPayload = kRecord + las_vlr::kHeaderBytes;
  std::string prefix = std::string(kPayload, '\0') + header.laszip_record;
  const std::size_t point_data_offset = prefix.size();
  const auto write_field = [&](std::size_t offset, auto value) {
    std::memcpy(&prefix[offset], &value, sizeof(value));
  };
  kLasMagic.copy(prefix.data(), kLasMagic.size());
  write_field(las_offset::kMajorVersion, std::uint8_t{1});
  write_field(las_offset::kMinorVersion, std::uint8_t{4});
  write_field(las_offset::kHeaderSize, std::uint16_t{kRecord});
  write_field(las_offset::kPointData, static_cast<std::uint32_t>(point_data_offset));
  write_field(las_offset::kVlrCount, std::uint32_t{1});
  write_field(las_offset::kPointFormat, static_cast<std::uint8_t>(header.point_format | 0x80));
  write_field(las_offset::kRecordLength, static_cast<std::uint16_t>(header.record_bytes));
  write_field(las_offset::kScale, header.scaling.scale);
  write_field(las_offset::kPointCount, header.point_count);
  las_vlr::kLaszipUserId.copy(&prefix[kRecord + las_vlr::kUserIdOffset],
                              las_vlr::kLaszipUserId.size());
  write_field(kRecord + las_vlr::kRecordIdOffset, las_vlr::kLaszipRecordId);
  write_field(kRecord + las_vlr::kLengthOffset,
              static_cast<std::uint16_t>(header.laszip_record.size()));
  write_field(kPayload + laszip_offset::kChunkSize, points_per_chunk);
  // lazrs gives the waveform item the version 2, although its coding is that of version 1, the only
  // one that LASzip accepts.
  constexpr std::uint16_t kWaveformItem = 9;
  for (std::size_t item = kPayload + laszip_offset::kItems; item < point_data_offset;
       item += laszip_offset::kItemBytes) {
    if (load_scalar<std::uint16_t>(&prefix[item]) == kWaveformItem)
      write_field(item + laszip_offset::kItemVersion, std::uint16_t{1});
  }
  if (load_scalar<LazCompressor>(&prefix[kPayload + laszip_offset::kCompressor]) !=
      LazCompressor::kUnchunked) {
    // A field that contains its own offset means that there is no table.
    prefix.resize(point_data_offset + sizeof(std::uint64_t));
    write_field(point_data_offset,
                std::uint64_t{table_offset ? prefix.size() + *table_offset : point_data_offset});
  }
  return prefix;
}

}  // namespace

struct LaszipDecoder::State {
  State(std::string prefix, std::string_view data) : buffer(std::move(prefix), data) {
    if (laszip_create(&handle) != 0) throw std::bad_alloc();
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    laszip_close_reader(handle);
    laszip_destroy(handle);
  }

  PrefixedBuffer buffer;
  std::istream stream{&buffer};
  laszip_POINTER handle = nullptr;
  laszip_point* point = nullptr;
};

void check_laszip_available() {}

LaszipDecoder::LaszipDecoder(const LasHeader& header, std::string_view data,
                             std::uint32_t points_per_chunk,
                             std::optional<std::uint64_t> table_offset)
    : state_(
          std::make_unique<State>(make_laz_prefix(header, points_per_chunk, table_offset), data)) {
  // Layered chunks are read without their other attributes.
  constexpr laszip_U32 kLayers = laszip_DECOMPRESS_SELECTIVE_Z |
                                 laszip_DECOMPRESS_SELECTIVE_INTENSITY |
                                 laszip_DECOMPRESS_SELECTIVE_RGB;
  laszip_BOOL is_compressed = 0;
  if (laszip_decompress_selective(state_->handle, kLayers) != 0 ||
      laszip_open_reader_stream(state_->handle, state_->stream, &is_compressed) != 0 ||
      laszip_get_point_pointer(state_->handle, &state_->point) != 0) {
    throw_damaged_laz("LASzip does not support the version of their compression");
  }
}

void LaszipDecoder::read_points(std::span<LazPoint> points) {
  state_->buffer.limit_stack_depth();
  const laszip_point& current = *state_->point;
  for (LazPoint& point : points) {
    if (laszip_read_point(state_->handle) != 0)
      throw_damaged_laz("a chunk cannot be decoded up to its last point");
    point = {current.X,      current.Y,      current.Z,     current.intensity,
             current.rgb[0], current.rgb[1], current.rgb[2]};
  }
}

void LaszipDecoder::seek_to_point(std::uint64_t index) {
  state_->buffer.limit_stack_depth();
  if (laszip_seek_point(state_->handle, static_cast<laszip_I64>(index)) != 0)
    throw_damaged_laz("the chunk table is invalid");
}

std::int64_t LaszipDecoder::get_offset() const { return state_->buffer.get_body_offset(); }

#else

struct LaszipDecoder::State {};

void check_laszip_available() {
  throw_error(
      "the file is LAZ, but this pcqa was built without LASzip; run deploy/install-laz and "
      "rebuild, or convert the file to LAS");
}

LaszipDecoder::LaszipDecoder(const LasHeader&, std::string_view, std::uint32_t,
                             std::optional<std::uint64_t>) {
  check_laszip_available();
}
void LaszipDecoder::read_points(std::span<LazPoint>) {}
void LaszipDecoder::seek_to_point(std::uint64_t) {}
std::int64_t LaszipDecoder::get_offset() const { return 0; }

#endif

LaszipDecoder::~LaszipDecoder() = default;

}  // namespace pcqa::io
