#include "tests/unit/io/cloud_files.h"

#include <draco/compression/encode.h>
#include <draco/mesh/triangle_soup_mesh_builder.h>
#include <draco/point_cloud/point_cloud_builder.h>
#include <fmt/core.h>
#include <liblzf/lzf.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <cstdint>
#include <sstream>

#include "core/base/error.h"
#include "core/io/sources.h"
#include "tests/unit/support/data.h"

namespace pcqa::test {
namespace {

struct Field {
  std::string type;
  std::string name;
  char letter;
  int bytes;
};

std::vector<Field> parse_fields(const std::string& text) {
  std::vector<Field> fields;
  std::istringstream groups(text);
  for (std::string group; std::getline(groups, group, ',');) {
    std::istringstream words(group);
    std::string type;
    words >> type;
    const int bits = std::stoi(type.substr(type.find_first_of("1368")));
    for (std::string name; words >> name;) {
      fields.push_back({type, name, static_cast<char>(std::toupper(type[0])), bits / 8});
    }
  }
  return fields;
}

template <typename T>
std::string to_bytes(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof(T)};
}

std::string encode_binary_value(const Field& field, double value, bool big_endian) {
  std::string bytes;
  if (field.letter != 'F') {
    bytes = to_bytes(static_cast<std::int64_t>(value)).substr(0, field.bytes);
  } else {
    bytes = field.bytes == 4 ? to_bytes(static_cast<float>(value)) : to_bytes(value);
  }
  if (big_endian) std::ranges::reverse(bytes);
  return bytes;
}

std::string make_pcd_header(const std::vector<Field>& fields, std::size_t rows, const char* data) {
  std::string names, sizes, types;
  for (const Field& field : fields) {
    names += " " + field.name;
    sizes += fmt::format(" {}", field.bytes);
    types += fmt::format(" {}", field.letter);
  }
  return fmt::format(
      "# .PCD v0.7\nVERSION 0.7\nFIELDS{}\nSIZE{}\nTYPE{}\nWIDTH {}\nHEIGHT 1\n"
      "VIEWPOINT 0 0 0 1 0 0 0\nPOINTS {}\nDATA {}\n",
      names, sizes, types, rows, rows, data);
}

std::string make_header(FileFormat format, const std::vector<Field>& fields, std::size_t rows) {
  constexpr std::array kNames = {"ascii",  "binary_little_endian", "binary_big_endian", "ascii",
                                 "binary", "binary_compressed"};
  const char* name = kNames[static_cast<int>(format)];
  if (format >= FileFormat::kPcdText) return make_pcd_header(fields, rows, name);
  std::string lines = fmt::format("element vertex {}\n", rows);
  for (const Field& field : fields) lines += "property " + field.type + " " + field.name + "\n";
  return make_ply_header(name, lines);
}

std::string compress_columns(const std::vector<Field>& fields, const Rows& rows) {
  std::string columns;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    for (const auto& row : rows) columns += encode_binary_value(fields[i], row[i], false);
  }
  std::string packed(2 * columns.size() + 16, '\0');
  packed.resize(lzf_compress(columns.data(), columns.size(), packed.data(), packed.size()));
  return to_bytes<std::uint32_t>(packed.size()) + to_bytes<std::uint32_t>(columns.size()) + packed;
}

void encode_triangle(draco::EncoderBuffer& buffer) {
  draco::TriangleSoupMeshBuilder builder;
  builder.Start(1);
  const float corners[3][3] = {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}};
  const int id = builder.AddAttribute(draco::GeometryAttribute::POSITION, 3, draco::DT_FLOAT32);
  builder.SetAttributeValuesForFace(id, draco::FaceIndex(0), corners[0], corners[1], corners[2]);
  draco::Encoder().EncodeMeshToBuffer(*builder.Finalize(), &buffer);
}

std::unique_ptr<draco::PointCloud> make_draco_cloud(const Rows& rows) {
  draco::PointCloudBuilder builder;
  builder.Start(rows.size());
  const int colour = builder.AddAttribute(draco::GeometryAttribute::COLOR, 4, draco::DT_UINT8);
  const int position = builder.AddAttribute(draco::GeometryAttribute::POSITION, 3, draco::DT_INT32);
  for (std::uint32_t i = 0; i < rows.size(); ++i) {
    const std::vector<std::int32_t> xyz(rows[i].begin(), rows[i].begin() + 3);
    std::vector<std::uint8_t> rgba(rows[i].begin() + 3, rows[i].end());
    rgba.push_back(255);
    builder.SetAttributeValueForPoint(position, draco::PointIndex(i), xyz.data());
    builder.SetAttributeValueForPoint(colour, draco::PointIndex(i), rgba.data());
  }
  return builder.Finalize(false);
}

void add_nested_metadata(draco::PointCloud& cloud) {
  auto of_file = std::make_unique<draco::GeometryMetadata>();
  for (const char* name : {"camera", "lens"}) {
    auto inner = std::make_unique<draco::Metadata>();
    inner->AddEntryInt("serial", 7);
    inner->AddSubMetadata("empty", std::make_unique<draco::Metadata>());
    of_file->AddSubMetadata(name, std::move(inner));
  }
  cloud.AddMetadata(std::move(of_file));
  auto of_attribute = std::make_unique<draco::AttributeMetadata>();
  of_attribute->AddEntryString("name", "colour");
  cloud.AddAttributeMetadata(0, std::move(of_attribute));
}

}  // namespace

std::string make_ply_header(const std::string& format, const std::string& lines) {
  return "ply\nformat " + format + " 1.0\n" + lines + "end_header\n";
}

std::string encode_cloud(FileFormat format, const std::string& fields, const Rows& rows) {
  const std::vector<Field> parsed = parse_fields(fields);
  std::string file = make_header(format, parsed, rows.size());
  if (format == FileFormat::kPcdCompressed) return file + compress_columns(parsed, rows);
  const bool is_text = format == FileFormat::kPlyText || format == FileFormat::kPcdText;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < parsed.size(); ++i) {
      file += is_text ? fmt::format("{}{}", row[i], i + 1 < parsed.size() ? ' ' : '\n')
                      : encode_binary_value(parsed[i], row[i], format == FileFormat::kPlyBig);
    }
  }
  return file;
}

std::string compress_gzip(std::string_view bytes) {
  z_stream stream{};
  deflateInit2(&stream, 1, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = bytes.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

// As a stream of unknown length, which makes the frame declare its whole window.
std::string compress_zstd(std::string_view bytes, int window_log) {
  ZSTD_CCtx* context = ZSTD_createCCtx();
  ZSTD_CCtx_setParameter(context, ZSTD_c_windowLog, window_log);
  ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
  std::string packed(ZSTD_compressBound(bytes.size()) + 64, '\0');
  ZSTD_inBuffer input{bytes.data(), bytes.size(), 0};
  ZSTD_outBuffer output{packed.data(), packed.size(), 0};
  ZSTD_compressStream2(context, &output, &input, ZSTD_e_flush);
  ZSTD_compressStream2(context, &output, &input, ZSTD_e_end);
  ZSTD_freeCCtx(context);
  return packed.substr(0, output.pos);
}

std::string encode_draco(const Rows& rows, DracoKind kind) {
  draco::EncoderBuffer buffer;
  if (kind == DracoKind::kMesh) {
    encode_triangle(buffer);
  } else {
    const auto cloud = make_draco_cloud(rows);
    if (kind == DracoKind::kWithMetadata) add_nested_metadata(*cloud);
    draco::Encoder encoder;
    encoder.SetEncodingMethod(kind == DracoKind::kSequential
                                  ? draco::POINT_CLOUD_SEQUENTIAL_ENCODING
                                  : draco::POINT_CLOUD_KD_TREE_ENCODING);
    encoder.EncodePointCloudToBuffer(*cloud, &buffer);
  }
  return {buffer.data(), buffer.size()};
}

Cloud decode(std::string_view file, const DecodeOptions& options, std::size_t chunk_bytes) {
  MemorySource source(file, chunk_bytes);
  return decode_cloud(source, options, get_workers());
}

Rows get_rows(const Cloud& cloud) {
  Rows rows;
  for (const auto& [x, y, z, colour] : cloud.points) {
    rows.push_back({x + cloud.origin[0], y + cloud.origin[1], z + cloud.origin[2]});
    if (!cloud.has_colour) continue;
    for (const std::uint8_t channel : {colour.r, colour.g, colour.b})
      rows.back().push_back(channel);
  }
  return rows;
}

std::vector<std::string> get_finding_kinds(const Cloud& cloud) {
  std::vector<std::string> kinds;
  for (const Finding& finding : cloud.findings) kinds.push_back(finding.kind);
  return kinds;
}

std::string get_decode_error(std::string_view file, const DecodeOptions& options) {
  try {
    decode(file, options);
    return "";
  } catch (const LimitError& error) {
    return std::string("limit: ") + error.what();
  } catch (const InputError& error) {
    return error.what();
  }
}

}  // namespace pcqa::test
