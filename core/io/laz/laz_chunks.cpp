#include "core/io/laz/laz_chunks.h"

#include <algorithm>
#include <utility>

#include "core/io/errors.h"

namespace pcqa::io {
namespace {

// LASzip allocates a probability model of several KiB for each extra byte.
constexpr std::size_t kMaxLazExtraBytes = 1024;

// LASzip's item types and sizes, for each part of a point record.
struct LazItem {
  std::uint16_t type, bytes;
  bool operator==(const LazItem&) const = default;
};

std::vector<LazItem> get_expected_items(const LasHeader& header) {
  constexpr LazItem kPoint10{6, 20}, kGpsTime{7, 8}, kRgb12{8, 6}, kWave13{9, 29}, kPoint14{10, 30},
      kRgb14{11, 6}, kRgbNir14{12, 8}, kWave14{13, 29};
  constexpr std::uint16_t kBytes = 0, kBytes14 = 14;
  const std::vector<LazItem> items_by_format[] = {{kPoint10},
                                                  {kPoint10, kGpsTime},
                                                  {kPoint10, kRgb12},
                                                  {kPoint10, kGpsTime, kRgb12},
                                                  {kPoint10, kGpsTime, kWave13},
                                                  {kPoint10, kGpsTime, kRgb12, kWave13},
                                                  {kPoint14},
                                                  {kPoint14, kRgb14},
                                                  {kPoint14, kRgbNir14},
                                                  {kPoint14, kWave14},
                                                  {kPoint14, kRgbNir14, kWave14}};
  std::vector<LazItem> items = items_by_format[header.point_format];
  if (const auto extra_bytes = static_cast<std::uint16_t>(header.get_extra_bytes());
      extra_bytes > 0) {
    items.push_back({header.point_format >= 6 ? kBytes14 : kBytes, extra_bytes});
  }
  return items;
}

// No encoder writes the maximum initial value. With it, LASzip indexes its tables out of bounds.
void check_arithmetic_stream(std::string_view stream) {
  if (stream.starts_with("\xff\xff\xff\xff"))
    throw_damaged_laz("an arithmetic-coded stream is invalid");
}

// A pointwise chunk is one uncompressed record and one arithmetic-coded stream.
void check_pointwise_chunk(const LasHeader& header, std::string_view chunk) {
  if (chunk.size() < header.record_bytes) throw_damaged_laz("a chunk has no first point");
  check_arithmetic_stream(chunk.substr(header.record_bytes));
}

// The table has a version of 0, a chunk count, and an arithmetic-coded stream of chunk sizes.
bool is_valid_chunk_table(std::string_view table, std::uint64_t chunk_count) {
  if (table.size() < 8 || load_scalar<std::uint32_t>(table.data()) != 0) return false;
  check_arithmetic_stream(table.substr(8));
  const auto declared_count = load_scalar<std::uint32_t>(&table[4]);
  return declared_count == chunk_count ||
         declared_count == chunk_count + 1;  // The last may be empty.
}

// LASzip finds each chunk from the table or, without one, by decompressing the preceding chunk.
std::vector<LazChunk> find_pointwise_chunks(const LasHeader& header, std::uint32_t points_per_chunk,
                                            std::string_view data,
                                            std::optional<std::uint64_t> table_offset,
                                            const Workers& workers) {
  const std::uint64_t chunk_count = (header.point_count - 1) / points_per_chunk + 1;
  const std::string_view chunk_data = data.substr(0, table_offset.value_or(data.size()));
  if (chunk_count > chunk_data.size() / header.record_bytes)
    throw_damaged_laz("they are too short for their chunks");
  if (table_offset && !is_valid_chunk_table(data.substr(*table_offset), chunk_count))
    table_offset.reset();

  LaszipDecoder decoder(header, data, points_per_chunk, table_offset);
  std::vector<LazChunk> chunks;
  std::int64_t start = 0;
  for (std::uint64_t row = 0; row < header.point_count; row += points_per_chunk) {
    workers.check_cancelled();
    check_pointwise_chunk(header, chunk_data.substr(start));
    const std::uint64_t end_row = std::min(row + points_per_chunk, header.point_count);
    const bool is_last = end_row == header.point_count;
    if (!is_last) decoder.seek_to_point(end_row);
    const std::int64_t end = is_last ? std::ssize(chunk_data) : decoder.get_offset();
    if (end < start + static_cast<std::int64_t>(header.record_bytes) ||
        end > std::ssize(chunk_data))
      throw_damaged_laz("the chunk table is invalid");
    chunks.push_back({chunk_data.substr(start, end - start), row,
                      static_cast<std::uint32_t>(end_row - row),
                      !is_last || table_offset.has_value()});
    start = end;
  }
  return chunks;
}

// A layered chunk is one uncompressed record, its point count, the size of each layer, and the
// layers.
std::vector<LazChunk> find_layered_chunks(const LasHeader& header, std::string_view data) {
  constexpr std::array<std::size_t, 5> kLayersByFormat = {9, 10, 11, 10, 12};  // From format 6 on.
  const std::size_t layer_count =
      kLayersByFormat[header.point_format - 6] + header.get_extra_bytes();
  const std::size_t sizes_offset = header.record_bytes + sizeof(std::uint32_t);
  std::vector<LazChunk> chunks;
  for (std::uint64_t row = 0; row < header.point_count; row += chunks.back().rows) {
    std::size_t end = sizes_offset + layer_count * sizeof(std::uint32_t);
    if (end > data.size())
      throw_damaged_laz(fmt::format("they end after {} of {} points", row, header.point_count));
    const auto rows = load_scalar<std::uint32_t>(&data[header.record_bytes]);
    if (rows == 0 || rows > header.point_count - row)
      throw_damaged_laz(fmt::format("a chunk declares {} points", rows));
    for (std::size_t layer = 0; layer < layer_count; ++layer) {
      const auto bytes =
          load_scalar<std::uint32_t>(&data[sizes_offset + layer * sizeof(std::uint32_t)]);
      if (bytes > data.size() - end) throw_damaged_laz("a layer extends beyond their end");
      check_arithmetic_stream(data.substr(end, bytes));
      end += bytes;
    }
    chunks.push_back({data.substr(0, end), row, rows, /*has_exact_end=*/false});
    data.remove_prefix(end);
  }
  return chunks;
}

}  // namespace

LazParameters parse_laz_parameters(const LasHeader& header) {
  if (header.get_extra_bytes() > kMaxLazExtraBytes) {
    throw_error<LimitError>("the file is over the limit of {} extra LAZ bytes a point",
                            kMaxLazExtraBytes);
  }
  using laszip_offset::kItemBytes;
  const std::string& record = header.laszip_record;
  const std::vector<LazItem> items = get_expected_items(header);
  // LASzip leaks memory when it rejects a record, so it receives only those that it supports.
  const int min_version = header.point_format >= 6 ? 3 : 1;
  bool is_valid = record.size() == laszip_offset::kItems + kItemBytes * items.size() &&
                  load_scalar<std::uint16_t>(&record[laszip_offset::kItemCount]) == items.size() &&
                  load_scalar<std::uint16_t>(&record[laszip_offset::kCoder]) == 0;
  for (std::size_t i = 0; is_valid && i < items.size(); ++i) {
    const char* const item = &record[laszip_offset::kItems + kItemBytes * i];
    const auto version = load_scalar<std::uint16_t>(item + laszip_offset::kItemVersion);
    is_valid = load_scalar<LazItem>(item) == items[i] &&
               (version == min_version || version == min_version + 1);
  }
  if (!is_valid)
    throw_error("the LASzip record describes no supported compression of point format {}",
                header.point_format);

  const LazParameters parameters{load_scalar<LazCompressor>(&record[laszip_offset::kCompressor]),
                                 load_scalar<std::uint32_t>(&record[laszip_offset::kChunkSize])};
  const bool has_fixed_chunks = parameters.points_per_chunk != 0 &&
                                parameters.points_per_chunk != LazParameters::kVariableChunkSize;
  const bool is_supported =
      header.point_format >= 6
          ? parameters.compressor == LazCompressor::kLayered
          : parameters.compressor == LazCompressor::kUnchunked ||
                (parameters.compressor == LazCompressor::kPointwise && has_fixed_chunks);
  if (!is_supported) {
    throw_error(
        "LAZ compressor {} with chunk size {} is not read for point format {}; rewrite the file "
        "with 'pdal translate'",
        std::to_underlying(parameters.compressor), parameters.points_per_chunk,
        header.point_format);
  }
  return parameters;
}

std::vector<LazChunk> find_laz_chunks(const LasHeader& header, const LazParameters& parameters,
                                      std::string_view data,
                                      std::optional<std::uint64_t> table_offset,
                                      const Workers& workers) {
  if (parameters.compressor == LazCompressor::kLayered) return find_layered_chunks(header, data);
  if (header.point_count > UINT32_MAX)
    throw_error<LimitError>("the file is over LASzip's limit of {} points", UINT32_MAX);
  if (parameters.compressor == LazCompressor::kPointwise) {
    return find_pointwise_chunks(header, parameters.points_per_chunk, data, table_offset, workers);
  }
  check_pointwise_chunk(header, data);
  return {{data, 0, static_cast<std::uint32_t>(header.point_count), /*has_exact_end=*/false}};
}

}  // namespace pcqa::io
