#include "core/io/unsupported_formats.h"

#include <algorithm>
#include <array>

#include "core/io/errors.h"
#include "core/io/records/header_tokenizer.h"
#include "core/io/scalar_type.h"

namespace pcqa::io {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kExportVertices =
    "export its vertices as PLY, for example with MeshLab or CloudCompare";

struct MagicNumber {
  std::string_view bytes;
  std::string_view description;
  std::string_view remedy;
};

constexpr MagicNumber kMagicNumbers[] = {
    {"ASTM-E57", "an E57 scan",
     "convert it with 'pdal translate scan.e57 scan.laz' or CloudCompare"},
    {"glTF", "a binary glTF scene", kExportVertices},
    {"Kaydara FBX", "an FBX scene", kExportVertices},
    {"PK\3\4", "a ZIP or NumPy .npz archive", "extract the cloud from it with 'unzip'"},
    {"\x89HDF", "an HDF5 file", "save its points with numpy.save"},
    {"#ROSBAG", "a ROS bag", "extract its clouds with pcl_ros's bag_to_pcd"},
    {"\xfd"
     "7zXZ",
     "compressed with xz", "decompress it with 'xz -d'"},
    {"version https://git-lfs", "a Git LFS pointer", "fetch the cloud with 'git lfs pull'"},
    {"BZh91AY", "compressed with bzip2", "decompress it with 'bzip2 -d'"},
};

[[noreturn]] void reject_format(std::string_view description, std::string_view remedy) {
  throw_error("the file is {}, which pcqa does not read; {}", description, remedy);
}

// ISO/IEC 23090-9: units of a type byte and a big-endian length. The sequence parameter set (type
// 0) is followed by a geometry parameter set (type 1).
bool has_gpcc_signature(ByteReader& reader) {
  if (!reader.starts_with("\0\0\0\0"sv) || reader.peek(5).size() < 5) return false;
  const std::size_t length = load_scalar<std::uint8_t>(reader.peek().data() + 4);
  const std::string_view units = reader.peek_exactly(5 + length + 4);
  return length >= 4 && units.size() == 5 + length + 4 && units.ends_with("\1\0\0\0"sv);
}

// ISO/IEC 23090-5: a byte with the width of the unit sizes, then the size and the all-zero header
// of the parameter set.
bool has_vpcc_signature(ByteReader& reader) {
  const std::string_view start = reader.peek_exactly(9);
  if (start.size() < 9) return false;
  const auto first = load_scalar<std::uint8_t>(start.data());
  const std::size_t width = (first >> 5) + 1;
  if ((first & 31) != 0 || width < 2 || width > 4) return false;
  const std::string_view size = start.substr(1, width);
  return size.find_first_not_of('\0') == width - 1 &&
         load_scalar<std::uint8_t>(&size.back()) >= 8 &&
         start.substr(1 + width).starts_with("\0\0\0\0"sv);
}

// The keyword alone is not enough, since the title of a text file may start with it.
bool has_obj_signature(ByteReader& reader, std::string_view keyword) {
  if (!std::ranges::contains(
          std::array{"v"sv, "vn"sv, "vt"sv, "o"sv, "g"sv, "mtllib"sv, "usemtl"sv}, keyword))
    return false;
  const std::string_view start = reader.peek_exactly(64UZ << 10);
  return start.starts_with("v ") || start.contains("\nv ");
}

// The vertex count follows the keyword, unlike in the title of a text file.
bool has_off_signature(ByteReader& reader, std::string_view keyword) {
  if (keyword != "off" && keyword != "coff" && keyword != "noff") return false;
  const std::string token = peek_second_token(reader);
  return token == "binary" || token.find_first_not_of("0123456789") == std::string::npos;
}

}  // namespace

void reject_tar_archive(ByteReader& reader) {
  constexpr std::size_t kMagicOffset = 257;
  if (reader.peek_exactly(kMagicOffset + 5).rfind("ustar") == kMagicOffset)
    reject_format("a tar archive", "extract the cloud from it with 'tar -xf'");
}

void reject_unsupported_format(ByteReader& reader) {
  for (const auto& [bytes, description, remedy] : kMagicNumbers) {
    if (reader.starts_with(bytes)) reject_format(description, remedy);
  }
  if (has_gpcc_signature(reader))
    reject_format("a G-PCC bitstream", "decode it to PLY with 'tmc3 --mode=1'");
  if (has_vpcc_signature(reader))
    reject_format("a V-PCC bitstream", "decode it to PLY with PccAppDecoder");

  const std::string keyword = peek_first_keyword(reader);
  if (has_obj_signature(reader, keyword)) reject_format("a Wavefront OBJ model", kExportVertices);
  if (has_off_signature(reader, keyword)) reject_format("an OFF mesh", kExportVertices);
  if (keyword == "solid" && reader.peek_exactly(1024).contains("facet"))
    reject_format("an STL mesh", kExportVertices);
  if (keyword.starts_with('{')) {
    const std::string_view start = reader.peek_exactly(64UZ << 10);
    if (start.contains("\"asset\"") || start.contains("\"accessors\""))
      reject_format("a glTF scene", kExportVertices);
  }
}

}  // namespace pcqa::io
