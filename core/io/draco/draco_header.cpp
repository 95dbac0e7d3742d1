#include "core/io/draco/draco_header.h"

#include <draco/compression/config/compression_shared.h>
#include <draco/core/decoder_buffer.h>
#include <draco/core/draco_types.h>
#include <draco/core/varint_decoding.h>

#include "core/io/errors.h"

namespace pcqa::io {
namespace {

class DracoFieldReader {
 public:
  explicit DracoFieldReader(std::string_view bytes) { buffer_.Init(bytes.data(), bytes.size()); }

  std::size_t get_offset() const { return buffer_.decoded_size(); }

  template <typename T>
  T read_scalar() {
    T value{};
    check_read(buffer_.Decode(&value));
    return value;
  }

  std::uint32_t read_varint() {
    std::uint32_t value = 0;
    check_read(draco::DecodeVarint(&value, &buffer_));
    return value;
  }

  void skip(std::uint32_t bytes) {
    check_read(bytes <= buffer_.remaining_size());
    buffer_.Advance(bytes);
  }

 private:
  static void check_read(bool was_read) {
    if (!was_read)
      throw_error("the Draco header is truncated, damaged or over the limit for headers");
  }

  draco::DecoderBuffer buffer_;
};

void skip_metadata_tree(DracoFieldReader& fields) {
  const auto skip_name = [&] { fields.skip(fields.read_scalar<std::uint8_t>()); };
  for (std::uint64_t nodes = 1; nodes > 0;) {
    for (std::uint32_t entries = fields.read_varint(); entries > 0; --entries) {
      skip_name();
      fields.skip(fields.read_varint());
    }
    nodes += fields.read_varint();
    if (--nodes > 0) skip_name();
  }
}

// One tree for each attribute that has metadata, after its id, and one for the file.
void skip_metadata(DracoFieldReader& fields) {
  for (std::uint32_t attributes = fields.read_varint(); attributes > 0; --attributes) {
    fields.read_varint();
    skip_metadata_tree(fields);
  }
  skip_metadata_tree(fields);
}

ScalarType get_draco_scalar_type(std::uint8_t code) {
  if (code < draco::DT_INT8 || code > draco::DT_BOOL) throw_error("{} is not a Draco type", code);
  const auto type = static_cast<draco::DataType>(code);
  const auto bytes = static_cast<std::uint8_t>(draco::DataTypeLength(type));
  if (!draco::IsDataTypeIntegral(type)) return {ScalarType::kFloat, bytes};
  const bool is_signed = type == draco::DT_INT8 || type == draco::DT_INT16 ||
                         type == draco::DT_INT32 || type == draco::DT_INT64;
  return {is_signed ? ScalarType::kSigned : ScalarType::kUnsigned, bytes};
}

void read_attributes(DracoFieldReader& fields, DracoHeader& header) {
  const bool has_fixed_count = header.version < make_draco_version(2, 0);
  const bool has_fixed_ids = header.version < make_draco_version(1, 3);
  // Only meshes spread their attributes over several decoders.
  if (fields.read_scalar<std::uint8_t>() != 1)
    throw_error("the Draco file has no points, or is damaged");
  for (std::uint32_t remaining = has_fixed_count ? fields.read_scalar<std::uint32_t>()
                                                 : fields.read_varint();
       remaining > 0; --remaining) {
    const DracoAttribute attribute{fields.read_scalar<std::uint8_t>(),
                                   get_draco_scalar_type(fields.read_scalar<std::uint8_t>()),
                                   fields.read_scalar<std::uint8_t>()};
    fields.skip(1);  // Whether it is normalised.
    // Its id.
    if (has_fixed_ids) {
      fields.skip(2);
    } else {
      fields.read_varint();
    }
    if (attribute.components == 0) throw_error("a Draco attribute has no values");
    header.components += attribute.components;
    if (header.components > kMaxDracoComponents) {
      throw_error<LimitError>("the file is over the limit of {} Draco values a point",
                              kMaxDracoComponents);
    }
    header.attributes.push_back(attribute);
  }
}

}  // namespace

DracoHeader read_draco_header(std::string_view start) {
  DracoFieldReader fields(start);
  fields.skip(kDracoMagic.size());
  const auto [major, minor, geometry, method] = fields.read_scalar<std::array<std::uint8_t, 4>>();
  if (geometry != draco::POINT_CLOUD) {
    throw_error(
        "the file is a Draco mesh, not a point cloud; encode it with draco_encoder -point_cloud");
  }
  DracoHeader header;
  header.version = make_draco_version(major, minor);
  if (major < 1 || header.version > make_draco_version(2, 3)) {
    throw_error("the file has Draco bitstream {}.{}, but libdraco reads 1.0 to 2.3", major, minor);
  }
  if (method > draco::POINT_CLOUD_KD_TREE_ENCODING) throw_error("{} is not a Draco method", method);
  const auto flags = fields.read_scalar<std::uint16_t>();
  if (header.version >= make_draco_version(1, 3) && (flags & METADATA_FLAG_MASK) != 0)
    skip_metadata(fields);

  header.geometry_offset = fields.get_offset();
  header.points = fields.read_scalar<std::uint32_t>();
  read_attributes(fields, header);
  header.declaration_bytes = fields.get_offset() - header.geometry_offset;
  header.is_kd_tree = method == draco::POINT_CLOUD_KD_TREE_ENCODING;
  return header;
}

}  // namespace pcqa::io
