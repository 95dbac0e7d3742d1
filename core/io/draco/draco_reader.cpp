#include "core/io/draco/draco_reader.h"

#include <draco/attributes/geometry_attribute.h>

#include <algorithm>
#include <utility>

#include "core/io/draco/draco_decoders.h"
#include "core/io/draco/draco_header.h"
#include "core/io/errors.h"
#include "core/io/stream/array_growth.h"

namespace pcqa::io {
namespace {

// The attributes that are read, with their PLY property names.
constexpr std::pair<draco::GeometryAttribute::Type, std::array<const char*, 3>> kDracoNames[] = {
    {draco::GeometryAttribute::POSITION, {"x", "y", "z"}},
    {draco::GeometryAttribute::COLOR, {"red", "green", "blue"}},
    {draco::GeometryAttribute::NORMAL, {"nx", "ny", "nz"}}};

// Covers libdraco's entropy tables, and its stacks for the most values a point.
constexpr std::uint64_t kDracoTableBytes = std::uint64_t{16} << 20;

// libdraco initialises its arrays before it reads any data. A decoded size up to
// kUncheckedDracoBytes is accepted, since duplicates compress to a few bytes. Beyond it, the
// compression ratio is limited.
constexpr std::uint64_t kUncheckedDracoBytes = std::uint64_t{128} << 20;
constexpr std::uint64_t kMaxDracoExpansion = 16384;

class DracoReader final : public FormatReader {
 public:
  explicit DracoReader(const ReaderContext& context)
      : context_(context),
        reader_(context.reader),
        header_(read_draco_header(reader_.peek_exactly(context.options.limits.max_header_bytes))) {
    check_declared_size(header_.points, get_row_bytes(), context.options.limits);
    for (const auto& [semantic, names] : kDracoNames) {
      const auto found = std::ranges::find(header_.attributes, semantic, &DracoAttribute::semantic);
      if (found == header_.attributes.end()) continue;
      std::size_t first = 0;
      for (auto earlier = header_.attributes.begin(); earlier != found; ++earlier)
        first += earlier->components;
      for (int i = 0; i < std::min<int>(3, found->components); ++i) {
        properties_.push_back({.name = names[i], .type = found->type});
        components_.push_back(first + i);
      }
    }
  }

  std::string get_description() const override { return "Draco"; }
  std::uint64_t get_row_count() const override { return header_.points; }
  std::span<Property> get_properties() override { return properties_; }

  std::uint64_t estimate_memory_bytes() const override {
    return estimate_reader_bytes(std::min(context_.options.size_hint_bytes, get_max_file_bytes()));
  }

  void read_rows(RowSink& sink, const Workers& workers) override {
    if (get_row_count() == 0) return;
    const DracoValues values = decode(workers);
    BinaryColumns columns{};
    for (std::size_t i = 0; i < properties_.size(); ++i)
      columns[properties_[i].column] = values.components[components_[i]];
    store_columns(columns, 0, get_row_count(), sink, workers);
  }

 private:
  std::uint64_t get_row_bytes() const {
    std::uint64_t bytes = 0;
    for (const DracoAttribute& each : header_.attributes) {
      bytes += each.components * each.type.bytes;
    }
    return bytes;
  }

  // The k-d tree gives each value as a 32-bit integer. The sequential method also holds each value
  // as declared, and an index for each point.
  std::uint64_t estimate_decoded_bytes() const {
    const std::uint64_t integer_bytes = sizeof(std::uint32_t) * header_.components;
    return get_row_count() * (header_.is_kd_tree
                                  ? integer_bytes
                                  : integer_bytes + get_row_bytes() + sizeof(std::uint32_t));
  }

  // The file, and the tree decoder's copy of its bit streams, are freed before the points are
  // allocated, so they only add what exceeds the points' memory.
  std::uint64_t estimate_reader_bytes(std::uint64_t file_bytes) const {
    const std::uint64_t point_bytes = get_row_count() * sizeof(Point);
    const std::uint64_t value_bytes =
        header_.is_kd_tree ? estimate_decoded_bytes() : get_row_count() * get_row_bytes();
    const std::uint64_t decoding_bytes = estimate_decoded_bytes() +
                                         file_bytes * (header_.is_kd_tree ? 2 : 1) +
                                         get_max_file_bytes() / kGrowthFactor;
    return kDracoTableBytes + std::max(decoding_bytes, value_bytes + point_bytes) - point_bytes;
  }

  // The size is not declared, but no encoding comes near twice that of the plain values.
  std::uint64_t get_max_file_bytes() const {
    return 2 * get_row_count() * get_row_bytes() + (64 << 10);
  }

  // The file without its metadata, whose nesting could make libdraco take gigabytes.
  LargeArray<char> read_geometry() {
    std::string prefix(reader_.peek().substr(0, DracoHeader::kFlagsOffset));
    prefix.resize(DracoHeader::kFixedHeaderBytes, '\0');
    reader_.consume(header_.geometry_offset - prefix.size());
    LargeArray<char> file = read_into_array(reader_, get_max_file_bytes(), [&](std::size_t size) {
      context_.announcer.reserve_reader_bytes(estimate_reader_bytes(size));
    });
    std::ranges::copy(prefix, file.begin());
    return file;
  }

  DracoValues decode(const Workers& workers) {
    const LargeArray<char> file = read_geometry();
    if (estimate_decoded_bytes() > kUncheckedDracoBytes + kMaxDracoExpansion * file.size()) {
      throw_error("the file declares {} points, far more than {} bytes of Draco data hold",
                  get_row_count(), file.size());
    }
    const auto method = header_.is_kd_tree ? decode_draco_kd_tree : decode_draco_sequential;
    return method({file.data(), file.size()}, header_, workers);
  }

  const ReaderContext context_;
  ByteReader& reader_;
  const DracoHeader header_;
  std::vector<Property> properties_;
  std::vector<std::size_t> components_;  // Each property's index in DracoValues.
};

}  // namespace

bool has_draco_signature(ByteReader& reader) { return reader.starts_with(kDracoMagic); }

std::unique_ptr<FormatReader> open_draco_reader(const ReaderContext& context) {
  return std::make_unique<DracoReader>(context);
}

}  // namespace pcqa::io
