#include <gmock/gmock.h>

#include <atomic>
#include <cmath>
#include <functional>
#include <utility>

#include "core/base/error.h"
#include "core/io/sources.h"
#include "core/io/stream/array_growth.h"
#include "tests/unit/io/cloud_files.h"
#include "tests/unit/support/data.h"

namespace pcqa::test {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;
using testing::StartsWith;
using testing::ThrowsMessage;

constexpr const char* kColouredFields = "float32 x y z, uint8 red green blue";
const std::string kXyzLines = "property float x\nproperty float y\nproperty float z\n";
const Rows kThreePoints = {{1, 2, 3, 4, 5, 6}, {7, 8, 9, 10, 11, 12}, {0, 0, 0, 1, 2, 3}};

// The body starts at line 8.
std::string make_text_ply(const std::string& points, const std::string& body) {
  return make_ply_header("ascii", "element vertex " + points + "\n" + kXyzLines) + body;
}

void expect_decode_errors(
    const std::vector<std::pair<std::string, std::string>>& files_and_causes) {
  for (const auto& [file, cause] : files_and_causes)
    EXPECT_THAT(get_decode_error(file), HasSubstr(cause));
}

DecodeOptions make_limited_options(const InputLimits& limits) {
  DecodeOptions options;
  options.limits = limits;
  return options;
}

class ScriptedSource : public ByteSource {
 public:
  explicit ScriptedSource(std::function<std::string_view()> next) : next_(std::move(next)) {}
  std::string_view next() override { return next_(); }

 private:
  std::function<std::string_view()> next_;
};

TEST(InvalidInput, AMissingFileOrADirectory) {
  const auto read = [](const char* path) { FileSource(get_project_path(path)).next(); };
  EXPECT_THAT([&] { read("no-such.ply"); }, ThrowsMessage<InputError>(HasSubstr("No such file")));
  EXPECT_THAT([&] { read("core"); }, ThrowsMessage<InputError>(HasSubstr("directory")));
}

TEST(InvalidInput, NotAPointCloud) {
  expect_decode_errors(
      {{"", "is empty"},
       {compress_gzip(""), "is empty"},
       {"\n\n", "is not a point cloud"},
       {"\x89PNG\r\n", "is not a point cloud"},
       {"# OBJ\nv 1 2 3\n", "Wavefront OBJ"},
       {"ASTM-E57\1\0"s, "E57 scan, which pcqa does not read; convert it"},
       {"glTF\2\0"s, "glTF"},
       {"{\n \"asset\": {}}", "glTF"},
       {"PK\3\4", ".npz"},
       {"version https://git-lfs.github.com/spec/v1\noid sha256:1\n", "git lfs pull"},
       {compress_gzip("a.ply" + std::string(252, '\0') + "ustar"), "tar archive"},
       {"\0\0\0\0\4abcd\1\0\0\0\2ab"s, "G-PCC bitstream"},
       {"\x40\0\0\x20\0\0\0\0\1"s, "V-PCC bitstream"},
       {"2\n2\n0 0 0\n1 0 0\n", "PTX"},
       {std::string(3 << 20, 'x'), "is not a point cloud"},
       {std::string(3 << 20, '\0'), "is not a point cloud"},
       {"\xff\xfep\0l\0y\0\n\0"s, "UTF-16"},

       {encode_draco({}, DracoKind::kMesh), "is a Draco mesh"}});
}

TEST(InvalidInput, RejectsAnInvalidPlyHeader) {
  expect_decode_errors({
      {"ply\nformat ascii 1.0\n", "no 'end_header'"},
      {"ply\nelement vertex 0\nend_header\n", "no 'format'"},
      {make_ply_header("binary", ""), "line 2: 'binary' is not a PLY format"},
      {make_ply_header("ascii", "element face 0\n"), "no 'vertex' element"},
      {make_ply_header("ascii", "element vertex 0\nelement vertex 0\n"), "two 'vertex' elements"},
      {make_ply_header("ascii", "property float x\n"), "line 3: a property comes before"},
      {make_ply_header("ascii", "element vertex\n"), "line 3: expected 'element NAME COUNT'"},
      {make_ply_header("ascii", "element vertex 1\nproperty quad x\n"), "'quad' is not a PLY type"},
      {make_ply_header("ascii", "1 2 3\n"), "line 3: '1' is not a PLY keyword"},
      {make_text_ply("-1", ""), "line 3: '-1' is not a count"},
      {make_text_ply("99999999999999999999", ""), "is not a count"},
  });
}

TEST(InvalidInput, RejectsAnInvalidPcdHeader) {
  const auto pcd = [](const std::string& lines) {
    return "FIELDS x y z\n" + lines + "DATA ascii\n";
  };
  expect_decode_errors({
      {"VERSION 0.7\n", "no 'DATA' line"},
      {pcd(""), "neither POINTS nor WIDTH"},
      {pcd("POINTS 1\nDATA zipped\n"), "line 3: 'zipped' is not a PCD encoding"},
      {pcd("POINTS 1\nSIZE 4 4\n"), "3 FIELDS but 2 values of SIZE"},
      {pcd("POINTS 1\nSIZE 4 1 4\n"), "field 'y' has TYPE 'f' and SIZE 1"},
      {pcd("POINTS 1\nCOUNT 1 1 2\n"), "'z' must hold one value"},
      {pcd("POINTS 5\nWIDTH 2\nHEIGHT 2\n"), "WIDTH 2 times HEIGHT 2 is not POINTS 5"},
      {pcd("WIDTH 4294967296\nHEIGHT 4294967296\n"), "limit: WIDTH"},
  });
}

TEST(InvalidInput, MissingOrAmbiguousProperties) {
  for (const FileFormat format : kFileFormats) {
    expect_decode_errors({{encode_cloud(format, "float32 x y", {}), "no x, y and z"},
                          {encode_cloud(format, "float32 x y z X", {}), "two properties named 'x'"},
                          {encode_cloud(format, "float32 x y z red blue", {}), "no 'green'"},
                          {encode_cloud(format, "float32 x y z, uint8 rgb", {}), "too small"}});
  }
}

TEST(InvalidInput, RejectsEveryTruncation) {
  std::vector<std::string> files = {encode_draco(kThreePoints, DracoKind::kWithMetadata),
                                    encode_draco(kThreePoints, DracoKind::kSequential)};
  for (const FileFormat format : kFileFormats) {
    const std::string file = encode_cloud(format, kColouredFields, kThreePoints);
    // Text needs no last newline.
    const bool is_text = format == FileFormat::kPlyText || format == FileFormat::kPcdText;
    files.insert(files.end(),
                 {file.substr(0, file.size() - is_text), compress_gzip(file), compress_zstd(file)});
  }
  for (const std::string& file : files) {
    ASSERT_EQ(get_decode_error(file), "");
    for (std::size_t size = 0; size < file.size(); ++size) {
      ASSERT_NE(get_decode_error(file.substr(0, size)), "") << file.substr(0, size);
    }
  }
}

TEST(InvalidInput, RowsThatDisagreeWithTheHeader) {
  const std::string with_faces =
      "element vertex 1\n" + kXyzLines + "element face 2\nproperty list char int corners\n";
  const std::string binary_point =
      make_ply_header("binary_little_endian", with_faces) + "xxxxyyyyzzzz";
  expect_decode_errors({
      {make_text_ply("3", "1 2 3\n\n4 5 6\n"), "ends after 2 of the 3 'vertex' rows"},
      {make_text_ply("2", "\n1 2\n3 4 5 6\n"), "line 9: the row is short: it has no 'z'"},
      {make_text_ply("1", "1 2 3 4\n"), "line 8: the row has more values"},
      {make_text_ply("1", "1 2 3\n\n4 5 6"), "line 10: there are more rows"},
      {"FIELDS x y z\nPOINTS 1\nDATA ascii\n1 2 3\n4 5 6\n", "line 5: there are more rows"},
      {make_ply_header("ascii", with_faces) + "1 2 3\n1 0\n", "ends after 1 of the 2 'face' rows"},
      {binary_point + "\0\1abc"s, "ends after 1 of the 2 'face' rows"},
      {binary_point + "\xff", "'face' row 1: a list has the length -1"},
  });
}

TEST(InvalidInput, RejectsANonNumericToken) {
  for (const std::string token :
       {"abc", "1,5", "1.2.3", "-", ".", "1e", "0x10", "--1", "+-1", "2f"}) {
    // Far from the end of the text, the fast path sees the token first.
    for (const std::size_t padding : {0, 100}) {
      EXPECT_EQ(
          get_decode_error(make_text_ply("1", "1 " + token + " 3" + std::string(padding, ' '))),
          "line 8: 'y' is '" + token + "', which is not a number");
    }
  }
}

TEST(InvalidInput, ReportsTheFirstErrorInFileOrder) {
  std::string body;
  for (int row = 0; row < 60'000; ++row) body += row < 31'000 ? "1 2 3\n" : "1 2 ?\n";
  EXPECT_THAT(get_decode_error(make_text_ply("60000", body)), StartsWith("line 31008:"));
}

TEST(InvalidInput, MessagesAreShortAndPrintable) {
  EXPECT_EQ(get_decode_error(make_text_ply("1", "\x7f\xff" + std::string(500, 'w') + " 2 3")),
            "line 8: 'x' is '\\x7f\\xff" + std::string(38, 'w') + "...', which is not a number");
}

TEST(InvalidInput, AColourOutsideItsRange) {
  const auto encode_with_green = [](const std::string& type, double green) {
    return encode_cloud(FileFormat::kPlyText, "float32 x y z, " + type + " r g b",
                        {{0, 0, 0, 0, 0, 0}, {1, 1, 1, 0, green, 0}});
  };
  expect_decode_errors({
      {encode_with_green("uint8", 256), "point 2: green is 256, which is outside"},
      {encode_with_green("uint8", -1), "green is -1"},
      {encode_with_green("uint8", 0.5), "green is 0.5"},
      {encode_with_green("uint8", 1e30), "green is 1e+30"},
      {encode_with_green("uint8", NAN), "green is nan"},
      {encode_with_green("uint16", 65536), "green is 65536"},
      {encode_with_green("float32", NAN), "point 2: a colour channel is nan"},
      {encode_with_green("float32", 1e6), "above 65535"},
      {encode_cloud(FileFormat::kPcdText, "float32 x y z rgb", {{0, 0, 0, NAN}}),
       "written as 'nan'"},
      {encode_cloud(FileFormat::kPcdText, "uint32 x y z rgb", {{0, 0, 0, 0x1p32}}),
       "32-bit integers"},
  });
}

TEST(InvalidInput, ACoordinateBeyondFloat) {
  EXPECT_EQ(get_decode_error(
                encode_cloud(FileFormat::kPlyLittle, "float64 x y z", {{0, 0, 0}, {0, -1e300, 0}})),
            "y reaches -1e+300, which is beyond the range of float32");
}

TEST(InvalidInput, DamagedCompression) {
  const auto damaged = [](std::string file, std::size_t from_end) {
    file[file.size() - from_end] ^= 0x55;
    return file;
  };
  const std::string file = encode_cloud(FileFormat::kPlyLittle, kColouredFields, kThreePoints);
  const std::string pcd = "FIELDS x y z\nPOINTS 1000\nDATA binary_compressed\n";
  expect_decode_errors({
      {damaged(compress_gzip(file), 6), "the gzip data are damaged"},
      {damaged(compress_zstd(file), 2), "the zstd data cannot be read"},
      {pcd + "\1\0\0\0\xff\xff\xff\xff-"s, "the header's 1000 points need 12000"},
      {pcd + "\1\0\0\0\xe0\x2e\0\0-"s, "1 bytes cannot expand to 12000"},
      {pcd + "\0\1\0\0\xe0\x2e\0\0"s + std::string(256, '\xff'), "the compressed block is damaged"},
  });
}

// The fuzzer found this file, on which LASzip recurses until the stack overflows.
TEST(InvalidInput, LazWithEndlessGpsTimeSwitches) {
  const std::string file =
      read_file(get_project_path("tests/data/cases/endless_gps_time_switches.laz"));
  EXPECT_THAT(get_decode_error(file), HasSubstr("the LAZ data are damaged"));
}

TEST(Limits, AreAppliedToTheHeaderBeforeMemoryIsReserved) {
  for (const FileFormat format : kFileFormats) {
    const std::string file = encode_cloud(format, kColouredFields, kThreePoints);
    EXPECT_EQ(
        get_decode_error(file, make_limited_options({.max_points = 3, .max_bytes = file.size()})),
        "");
    EXPECT_THAT(get_decode_error(file, make_limited_options({.max_bytes = file.size() - 1})),
                StartsWith("limit: the file is over"));
    EXPECT_THAT(get_decode_error(file, make_limited_options({.max_header_bytes = 60})),
                StartsWith("limit: the header"));
    DecodeOptions options = make_limited_options({.max_points = 2});
    options.on_header = [](const CloudHeader&) { ADD_FAILURE(); };
    EXPECT_EQ(get_decode_error(file, options),
              "limit: the file declares 3 points, which is over the limit of 2");
  }
}

TEST(Limits, HaveTheStatedDefaults) {
  expect_decode_errors({
      {make_text_ply("100000001", ""), "limit: the file declares 100000001 points"},
      {"FIELDS x y z h\nCOUNT 1 1 1 33\nPOINTS 90000000\nDATA binary\n", "limit of 8589934592"},
      {"ply\ncomment " + std::string(1 << 20, '-'),
       "limit: the header is over the limit of 1048576"},
      {make_text_ply("1", std::string(1 << 20, '1')), "limit: line 8"},
      {"FIELDS x y z h\nCOUNT 1 1 1 300000\nPOINTS 1\nDATA binary\n", "limit: a row is over"},
  });
}

TEST(Limits, CoverTheNumberOfProperties) {
  std::string fields = "float32 x y z";
  for (int i = 0; i < 5000; ++i) fields += " extra";
  for (const FileFormat format : kFileFormats) {
    EXPECT_THAT(get_decode_error(encode_cloud(format, fields, {})),
                HasSubstr("4096 elements and properties"));
  }
}

TEST(Limits, StopDecompressionBombs) {
  const std::string file = make_text_ply("1", "1 2 3" + std::string(4 << 20, '\n'));
  for (const std::string& bomb : {compress_gzip(file), compress_zstd(file)}) {
    EXPECT_EQ(get_decode_error(bomb, make_limited_options({.max_bytes = 1 << 20})),
              "limit: the file is over the limit of 1048576 bytes when decompressed");
  }
}

TEST(Limits, StopEndlessPadding) {
  const std::string blank(1 << 20, '\n');
  const auto expect_early_error = [](const std::string& file, const std::string& padding) {
    int chunks = 0;
    ScriptedSource source([&] { return std::string_view(chunks++ == 0 ? file : padding); });
    EXPECT_THAT([&] { decode_cloud(source, {}, get_workers()); },
                ThrowsMessage<LimitError>(HasSubstr("over the limit of 16777216 bytes")));
    EXPECT_LT(chunks, 20);
  };
  for (const FileFormat format : kFileFormats) {
    const std::string file = encode_cloud(format, kColouredFields, kThreePoints);
    expect_early_error(file, blank);
    expect_early_error(compress_gzip(file), blank);
    expect_early_error(compress_zstd(file), compress_zstd(blank));
  }
}

TEST(Limits, StopEndlessBlankLinesInABody) {
  const std::string blank_lines = compress_gzip(std::string(1 << 20, '\n'));
  const std::string faces =
      "element vertex 0\n" + kXyzLines + "element face 1\nproperty list char int i\n";
  for (const std::string& start :
       {make_text_ply("1", ""), make_ply_header("ascii", faces), "1 2 3\n"s}) {
    const std::string member = compress_gzip(start);
    int chunks = 0;
    ScriptedSource source([&] { return std::string_view(chunks++ == 0 ? member : blank_lines); });
    EXPECT_THAT([&] { decode_cloud(source, {}, get_workers()); },
                ThrowsMessage<LimitError>(HasSubstr("the blank lines are over the limit")));
    EXPECT_LT(chunks, 20);
  }
}

TEST(Memory, IsAnnouncedOnceBeforeTheBodyIsRead) {
  const std::string header = make_text_ply("1000000", "");
  int chunks = 0;
  ScriptedSource source([&] { return chunks++ == 0 ? std::string_view(header) : ""; });
  testing::MockFunction<void(const CloudHeader&)> on_header;
  EXPECT_CALL(on_header, Call).WillOnce([&](const CloudHeader& seen) {
    EXPECT_EQ(chunks, 1);
    EXPECT_EQ(seen.points, 1'000'000);
    EXPECT_GT(seen.decode_bytes, 1'000'000 * sizeof(Point));
    throw std::domain_error("busy");
  });
  DecodeOptions options;
  options.on_header = on_header.AsStdFunction();
  EXPECT_THROW(decode_cloud(source, options, get_workers()), std::domain_error);
}

TEST(Memory, CoversAZstdWindowAndRefusesALargerOneLater) {
  const std::string file = make_text_ply("1", "1 2 3\n");
  std::uint64_t announced = 0;
  DecodeOptions options;
  options.on_header = [&](const CloudHeader& header) { announced = header.decode_bytes; };
  decode(compress_zstd(file, 25), options);
  EXPECT_GT(announced, 1 << 25);
  EXPECT_THAT(get_decode_error(compress_zstd(file) + compress_zstd("\n", 25)),
              StartsWith("limit: a later zstd frame"));
}

TEST(Memory, GrowsWithTheDataAndCopiesLittle) {
  constexpr std::size_t kDeclared = 3'000'000;
  LargeArray<char> array;
  std::size_t copied = 0;
  for (std::size_t required = 1; required <= kDeclared; required = array.size() + 1) {
    copied += array.size();
    io::grow_array(array, required, kDeclared);
    ASSERT_GE(array.size(), required);
    ASSERT_LT(array.capacity(), 32 * required);
  }
  EXPECT_EQ(array.capacity(), kDeclared);
  EXPECT_LT(copied, kDeclared / 30);
}

TEST(Cancellation, StopsAFileThatNeverEnds) {
  const std::string blank(1000, '\n');
  const std::string empty_member = compress_gzip("");
  for (const auto& script :
       {std::array{make_text_ply("1", ""), blank}, std::array{empty_member, empty_member}}) {
    std::atomic<int> chunks = 0;
    ScriptedSource source([&] { return std::string_view(script[chunks++ > 0]); });
    WorkerPool pool(1);
    EXPECT_THROW(decode_cloud(source, {}, Workers(pool, [&] { return chunks > 5; })), Cancelled);
    EXPECT_LE(chunks, 7);
  }
}

}  // namespace
}  // namespace pcqa::test
