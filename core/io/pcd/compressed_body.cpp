#include "core/io/pcd/compressed_body.h"

#include <utility>

#include "core/io/errors.h"
#include "core/io/pcd/lzf.h"
#include "core/io/stream/array_growth.h"

namespace pcqa::io {
namespace {

// LZF's longest back-reference takes 3 bytes and gives 264.
constexpr std::uint64_t kMaxLzfExpansion = 88;

struct LzfBlock {
  static constexpr std::size_t kPrefixBytes = 8;

  std::uint32_t packed_bytes;
  std::uint32_t unpacked_bytes;
  bool has_padding;  // PCL leaves out the fields named "_"; other writers keep them.
};

bool is_padding(const Property& property) { return property.name == "_"; }

LzfBlock peek_lzf_block(ByteReader& reader, const Element& points) {
  const std::string_view prefix = reader.peek(LzfBlock::kPrefixBytes);
  if (prefix.size() < LzfBlock::kPrefixBytes) points.throw_truncated(0);
  const auto packed = load_scalar<std::uint32_t>(prefix.data());
  const auto unpacked = load_scalar<std::uint32_t>(prefix.data() + 4);

  const std::uint64_t with_padding = points.rows * points.get_fixed_bytes();
  std::uint64_t without_padding = 0;
  for (const Property& property : points.properties) {
    if (!is_padding(property)) without_padding += points.rows * property.get_fixed_bytes();
  }
  if (unpacked != with_padding && unpacked != without_padding) {
    throw_error("the compressed block holds {} bytes, but the header's {} points need {}", unpacked,
                points.rows, without_padding);
  }
  if (unpacked > packed * kMaxLzfExpansion) {
    throw_error("the compressed block is damaged: {} bytes cannot expand to {}", packed, unpacked);
  }
  return {packed, unpacked, unpacked == with_padding};
}

LargeArray<char> decompress_lzf_block(ByteReader& reader, const LzfBlock& block,
                                      const Workers& workers) {
  reader.consume(LzfBlock::kPrefixBytes);
  const LargeArray<char> packed = read_into_array(reader, block.packed_bytes);
  if (packed.size() < block.packed_bytes) {
    throw_error("the file is truncated: it ends after {} of the compressed block's {} bytes",
                packed.size(), block.packed_bytes);
  }
  LargeArray<char> unpacked(block.unpacked_bytes);
  if (!decompress_lzf(packed, unpacked, workers)) throw_error("the compressed block is damaged");
  return unpacked;
}

class CompressedPcdReader final : public FormatReader {
 public:
  CompressedPcdReader(ByteReader& reader, RecordLayout layout)
      : reader_(reader), layout_(std::move(layout)) {}

  std::string get_description() const override { return layout_.format; }
  std::uint64_t get_row_count() const override { return layout_.points.rows; }
  std::span<Property> get_properties() override { return layout_.points.properties; }

  std::uint64_t estimate_memory_bytes() const override {
    if (layout_.points.rows == 0) return 0;
    const LzfBlock block = peek_lzf_block(reader_, layout_.points);
    return estimate_growth_peak_bytes(block.packed_bytes) + block.unpacked_bytes;
  }

  void read_rows(RowSink& sink, const Workers& workers) override {
    const Element& points = layout_.points;
    if (points.rows == 0) return;
    const LzfBlock block = peek_lzf_block(reader_, points);
    const LargeArray<char> unpacked = decompress_lzf_block(reader_, block, workers);

    BinaryColumns columns{};
    const char* first = unpacked.data();
    for (const Property& property : points.properties) {
      columns[property.column] = {first, property.type.bytes, property.type};
      if (block.has_padding || !is_padding(property))
        first += points.rows * property.get_fixed_bytes();
    }
    store_columns(columns, 0, points.rows, sink, workers);
  }

 private:
  ByteReader& reader_;
  RecordLayout layout_;
};

}  // namespace

std::unique_ptr<FormatReader> open_compressed_body(const ReaderContext& context,
                                                   RecordLayout layout) {
  check_layout_limits(layout, context.options.limits);
  return std::make_unique<CompressedPcdReader>(context.reader, std::move(layout));
}

}  // namespace pcqa::io
