#include "core/io/laz/laz_reader.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "core/io/errors.h"
#include "core/io/laz/laszip_decoder.h"
#include "core/io/laz/laz_chunks.h"
#include "core/io/stream/array_growth.h"

namespace pcqa::io {
namespace {

// Identical points compress to about a thousandth of a byte each.
constexpr std::uint64_t kMaxLazPointsPerByte = 16384;

class LazReader final : public FormatReader {
 public:
  LazReader(const ReaderContext& context, LasHeader header)
      : context_(context),
        header_(std::move(header)),
        parameters_(parse_laz_parameters(header_)),
        properties_(make_las_properties(
            sizeof(LazPoint), header_.get_colour_offset() != 0 ? offsetof(LazPoint, red) : 0)) {
    check_laszip_available();
    check_declared_size(header_.point_count, header_.record_bytes, context.options.limits);
    if (header_.point_count > 0 && parameters_.compressor != LazCompressor::kUnchunked)
      read_table_offset();
  }

  std::string get_description() const override { return header_.get_description(); }
  FormatTraits get_traits() const override { return header_.get_traits(); }
  std::uint64_t get_row_count() const override { return header_.point_count; }
  std::span<Property> get_properties() override { return properties_; }

  std::uint64_t estimate_memory_bytes() const override {
    return estimate_reader_bytes(
        table_offset_ ? get_max_data_bytes()
                      : std::min(context_.options.size_hint_bytes, get_max_data_bytes()));
  }

  void read_rows(RowSink& sink, const Workers& workers) override {
    const LargeArray<char> buffer = read_into_array(
        context_.reader, header_.point_count > 0 ? get_max_data_bytes() : 0, [&](std::size_t size) {
          context_.announcer.reserve_reader_bytes(estimate_reader_bytes(size));
        });
    context_.reader.skip_to_end();
    if (header_.point_count == 0) return;
    const std::string_view data(buffer.data(), buffer.size());
    if (table_offset_ > data.size()) {
      throw_error(
          "the file is truncated: it ends after {} of the {} bytes of its compressed points",
          data.size(), *table_offset_);
    }
    if (header_.point_count > kMaxLazPointsPerByte * data.size()) {
      throw_error("the file declares {} points, far more than {} bytes of LAZ data hold",
                  header_.point_count, data.size());
    }
    const std::vector<LazChunk> chunks =
        find_laz_chunks(header_, parameters_, data,
                        table_offset_ ? table_offset_ : find_trailing_table_offset(data), workers);
    sink.reserve_rows(header_.point_count);
    for_each_with_ordered_errors(chunks.size(), workers,
                                 [&](std::size_t i) { decode_chunk(chunks[i], sink, workers); });
  }

 private:
  // The offset of the first chunk in the file.
  std::int64_t get_data_offset() const { return header_.point_data_offset + sizeof(std::int64_t); }

  // A writer that cannot seek leaves this field at -1, and an interrupted one at its own offset.
  void read_table_offset() {
    const std::string_view field = context_.reader.peek_exactly(sizeof(std::int64_t));
    if (field.size() < sizeof(std::int64_t))
      throw_error("the file is truncated: it ends before its compressed points");
    const auto offset = load_scalar<std::int64_t>(field.data());
    context_.reader.consume(field.size());
    if (offset <= get_data_offset()) return;
    if (std::cmp_greater(offset - get_data_offset(), get_max_data_bytes()))
      throw_damaged_laz("the offset of the chunk table is invalid");
    table_offset_ = offset - get_data_offset();
  }

  // A writer that cannot seek appends the table's offset to the file.
  std::optional<std::uint64_t> find_trailing_table_offset(std::string_view data) const {
    if (data.size() < sizeof(std::int64_t)) return std::nullopt;
    const auto offset = load_scalar<std::int64_t>(data.end() - sizeof(std::int64_t));
    if (offset <= get_data_offset() || offset - get_data_offset() > std::ssize(data))
      return std::nullopt;
    return offset - get_data_offset();
  }

  std::uint64_t get_max_chunk_count() const {
    const bool is_fixed = parameters_.compressor == LazCompressor::kPointwise;
    return header_.point_count / (is_fixed ? parameters_.points_per_chunk : 1) + 2;
  }

  // Upper bound of the chunks and their table. Layered chunks are found without the table.
  std::uint64_t get_max_data_bytes() const {
    constexpr std::uint64_t kMaxTableEntryBytes = 16;
    // A layered chunk of one point has more than 4 bytes of overhead for each byte of the point.
    if (!table_offset_) return 8 * header_.point_count * header_.record_bytes + (64 << 10);
    return *table_offset_ + (parameters_.compressor == LazCompressor::kPointwise
                                 ? kMaxTableEntryBytes * get_max_chunk_count()
                                 : 0);
  }

  // Each thread has LASzip's probability models. Chunk descriptors, and LASzip's copies of the
  // layers, add at most the size of the data each.
  std::uint64_t estimate_reader_bytes(std::uint64_t data_bytes) const {
    const std::uint64_t model_bytes =
        (std::uint64_t{4} << 20) + (16 << 10) * header_.get_extra_bytes();
    const std::uint64_t thread_count =
        std::min<std::uint64_t>(context_.workers.threads(), get_max_chunk_count());
    const std::uint64_t copy_bytes =
        parameters_.compressor == LazCompressor::kLayered
            ? data_bytes
            : std::min(data_bytes, get_max_data_bytes() / kGrowthFactor);
    const std::uint64_t descriptor_bytes =
        2 * sizeof(LazChunk) *
        std::min(get_max_chunk_count(), data_bytes / header_.record_bytes / 2);
    return data_bytes + copy_bytes + std::min(descriptor_bytes, data_bytes) +
           thread_count * model_bytes;
  }

  void decode_chunk(const LazChunk& chunk, RowSink& sink, const Workers& workers) const {
    LaszipDecoder decoder(header_, chunk.bytes, chunk.rows, std::nullopt);
    std::vector<LazPoint> points;
    for (std::size_t row = 0; row < chunk.rows; row += points.size()) {
      workers.check_cancelled();
      points.resize(std::min(RowSink::kMaxInterleavedRows, chunk.rows - row));
      decoder.read_points(points);
      store_row_range(get_record_columns(reinterpret_cast<const char*>(points.data()), properties_),
                      chunk.first_row + row, 0, points.size(), sink);
    }
    // An empty last chunk, which some writers append, has 4 bytes.
    if (chunk.has_exact_end && std::ssize(chunk.bytes) - decoder.get_offset() > 4)
      throw_damaged_laz("a chunk has bytes after its last point");
  }

  const ReaderContext context_;
  const LasHeader header_;
  const LazParameters parameters_;
  std::vector<Property> properties_;
  std::optional<std::uint64_t> table_offset_;  // Relative to the first chunk.
};

}  // namespace

std::unique_ptr<FormatReader> open_laz_reader(const ReaderContext& context, LasHeader header) {
  return std::make_unique<LazReader>(context, std::move(header));
}

}  // namespace pcqa::io
