#include <fmt/core.h>
#include <gmock/gmock.h>
#include <hwy/targets.h>
#include <rapidcheck.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <random>
#include <sstream>

#include "core/engine/cloud_summary.h"
#include "core/io/records/number_parser.h"
#include "core/io/sources.h"
#include "tests/unit/io/cloud_files.h"
#include "tests/unit/support/data.h"

namespace pcqa::test {
namespace {

using namespace std::string_literals;

constexpr const char* kDefaultFields = "float32 x y z, uint8 red green blue";
constexpr const char* kPlyXyz = "property float x\nproperty float y\nproperty float z\n";
const Rows kTwoPoints = {{1, 2, 3, 10, 20, 30}, {40, 50, 60, 255, 128, 0}};
const Rows kTwoPositions = {{1, 2, 3}, {40, 50, 60}};

void expect_in_every_format(const std::string& fields, const Rows& written, const Rows& expected) {
  for (const FileFormat format : kFileFormats) {
    EXPECT_EQ(get_rows(decode(encode_cloud(format, fields, written))), expected)
        << fields << ", format " << static_cast<int>(format);
  }
}

void expect_at_every_chunk_size(const std::string& file, const Rows& expected) {
  for (std::size_t chunk_bytes = 1; chunk_bytes <= file.size(); ++chunk_bytes) {
    ASSERT_EQ(get_rows(decode(file, {}, chunk_bytes)), expected) << "chunks of " << chunk_bytes;
  }
}

Rows make_random_rows(std::size_t count, unsigned seed, double step = 1.0 / 64) {
  std::mt19937 random(seed);
  Rows rows(count);
  for (auto& row : rows) {
    for (int axis = 0; axis < 3; ++axis) row.push_back((random() % 20000 - 10000.0) * step);
    for (int channel = 0; channel < 3; ++channel) row.push_back(random() % 256);
  }
  // Keeps the cloud around zero, however few the other points.
  if (count > 0) rows[0][0] = rows[0][1] = rows[0][2] = 0;
  return rows;
}

DecodeOptions make_origin_options(const Origin& origin) {
  DecodeOptions options;
  options.origin = origin;
  return options;
}

CloudSummary summarise_file(const std::filesystem::path& path) {
  FileSource source(path);
  DecodeOptions options;
  options.name = path;
  return summarise_cloud(source, options, get_workers());
}

// Encodings

TEST(Encodings, EveryEncodingAndChunkSizeGivesTheSameCloud) {
  EXPECT_TRUE(rc::check([](unsigned seed) {
    const Rows rows = make_random_rows(*rc::gen::inRange(0, 600), seed);
    const char* fields = *rc::gen::element(kDefaultFields, "float64 x y z, uint8 r g b");
    std::string file = encode_cloud(*rc::gen::elementOf(kFileFormats), fields, rows);
    const int wrapping = *rc::gen::inRange(0, 3);
    if (wrapping > 0) file = wrapping == 1 ? compress_gzip(file) : compress_zstd(file);
    const auto chunk_bytes = *rc::gen::element<std::size_t>(1, 2, 7, 15, 16, 100, 4096, 1 << 20);
    RC_ASSERT(get_rows(decode(file, {}, chunk_bytes)) == rows);
  }));
}

TEST(Encodings, LargeFilesAreSplitAmongWorkersAndGrowIntact) {
  const Rows rows = make_random_rows(110'000, 1);
  const Cloud expected = decode(encode_cloud(FileFormat::kPlyLittle, kDefaultFields, rows));
  ASSERT_EQ(get_rows(expected), rows);
  const std::string text = encode_cloud(FileFormat::kPlyText, kDefaultFields, rows);
  EXPECT_TRUE(decode(text).points == expected.points);
  EXPECT_TRUE(decode(text, {}, 1000).points == expected.points);
  EXPECT_TRUE(decode(compress_gzip(text), {}, 1 << 18).points == expected.points);
  EXPECT_TRUE(decode(compress_zstd(text), {}, 1 << 18).points == expected.points);
}

TEST(Encodings, EveryInstructionSetGivesTheSameCloud) {
  Rows rows = make_random_rows(999, 2);
  const Rows finite = rows;
  rows.insert(rows.begin() + 500, {NAN, 0, 0, 0, 0, 0});
  const std::string text = encode_cloud(FileFormat::kPlyText, kDefaultFields, rows);
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    EXPECT_EQ(get_rows(decode(text)), finite);
    for (const char* fields : {kDefaultFields, "float64 x y z, uint8 r g b", "float32 x y z r g b",
                               "float32 x y z, uint16 r g b"}) {
      // In small chunks, some runs of rows hold the NaN and the others take the fast path.
      EXPECT_EQ(get_rows(decode(encode_cloud(FileFormat::kPlyLittle, fields, rows), {}, 4096)),
                finite);
      const std::string file = encode_cloud(FileFormat::kPlyLittle, fields, finite);
      MemorySource plain(file), general(text);
      const CloudSummary summary = summarise_cloud(plain, {}, get_workers());
      const CloudSummary expected = summarise_cloud(general, {}, get_workers());
      EXPECT_EQ(std::pair(summary.min, summary.max), std::pair(expected.min, expected.max));
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(Encodings, CompressedFilesMayBeConcatenated) {
  const std::string file = encode_cloud(FileFormat::kPlyText, kDefaultFields, kTwoPoints);
  const std::string head = file.substr(0, 50), tail = file.substr(50);
  expect_at_every_chunk_size(
      compress_gzip(head) + compress_gzip("") + compress_gzip(tail) + "\0\0\0"s, kTwoPoints);
  const std::string skippable_frame = "\x50\x2a\x4d\x18\2\0\0\0hi"s;
  expect_at_every_chunk_size(skippable_frame + compress_zstd(head) + compress_zstd(tail),
                             kTwoPoints);
}

TEST(Encodings, PcdMayBeOrganisedOrOld) {
  const std::string body = "DATA ascii\n1 2 3\n40 50 60\n";
  EXPECT_EQ(get_rows(decode("FIELDS x y z\nWIDTH 1\nHEIGHT 2\n" + body)), kTwoPositions);
  EXPECT_EQ(get_rows(decode("# .PCD v.5\nCOLUMNS x y z\nPOINTS 2\n" + body)), kTwoPositions);
}

TEST(Encodings, TheFuzzersSeedsAreAllRead) {
  int seeds = 0;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(get_project_path("tests/fuzz/seeds"))) {
    if (!entry.is_regular_file()) continue;
    EXPECT_EQ(summarise_file(entry.path()).header.points, 12) << entry.path();
    ++seeds;
  }
  EXPECT_GT(seeds, 0);
}

// Properties

TEST(Properties, AnyScalarTypeIsConverted) {
  for (const std::string bits : {"8", "16", "32", "64"}) {
    expect_in_every_format("uint" + bits + " x y z red green blue", kTwoPoints, kTwoPoints);
    const Rows negative = {{-1, 2, -128}, {127, -50, 0}};
    expect_in_every_format("int" + bits + " x y z", negative, negative);
  }
  expect_in_every_format("float64 x, int16 y, float32 z", kTwoPositions, kTwoPositions);
}

TEST(Properties, ClassicTypeNamesAreKnown) {
  const std::string header =
      make_ply_header("binary_big_endian",
                      "element vertex 1\nproperty char x\nproperty double a\nproperty short y\n"
                      "property float b\nproperty int z\nproperty uchar r\nproperty ushort g\n"
                      "property uint blue\nproperty uint8 red\nproperty uchar green\n");
  const std::string row = "\xff--------\xff\xfe----\xff\xff\xff\xfd---\0\0\0\3\1\2"s;
  EXPECT_EQ(get_rows(decode(header + row)), (Rows{{-1, -2, -3, 1, 2, 3}}));
}

TEST(Properties, BoolAndHalfAreConverted) {
  const std::string header =
      make_ply_header("binary_little_endian",
                      "element vertex 1\nproperty half x\nproperty bool y\nproperty float16 z\n");
  EXPECT_EQ(get_rows(decode(header + "\0\x3e\1\0\xc4"s)), (Rows{{1.5, 1, -4}}));
}

TEST(Properties, AreBoundByNameInAnyOrder) {
  expect_in_every_format("float64 z x, uint8 green blue, float32 extra, uint8 red, float64 y",
                         {{3, 1, 20, 30, 9, 10, 2}, {60, 40, 128, 0, 9, 255, 50}}, kTwoPoints);
}

TEST(Properties, ColourHasSeveralNamesInAnyCase) {
  for (const char* names : {"r g b", "Red GREEN bLue", "diffuse_red diffuse_green diffuse_blue",
                            "scalar_Red scalar_Green scalar_Blue"}) {
    expect_in_every_format("float32 X Y Z, uint8 "s + names, kTwoPoints, kTwoPoints);
  }
}

TEST(Properties, ACloudNeedNotHaveColour) {
  expect_in_every_format("float32 x y z r", {{1, 2, 3, 0.5}, {40, 50, 60, 0.5}}, kTwoPositions);
}

TEST(Properties, NormalsAreKeptOnRequestAndFollowTheirPoints) {
  DecodeOptions keeping;
  keeping.keep_normals = true;
  for (const char* names : {"nx ny nz", "normal_x normal_y normal_z", "NormalX NormalY NormalZ"}) {
    for (const FileFormat format : kFileFormats) {
      const std::string file = encode_cloud(format, "float32 x y z "s + names,
                                            {{NAN, 0, 0, 1, 0, 0}, {1, 2, 3, 0, -1, 0}});
      EXPECT_THAT(decode(file, keeping).normals, testing::ElementsAre(Normal{0, -1, 0}));
      EXPECT_TRUE(decode(file).normals.empty());
    }
  }
}

TEST(Properties, OtherElementsListsAndCommentsAreSkipped) {
  const std::string lines =
      "comment end_header is below\nobj_info is_mesh 0\nelement nothing 5\n"
      "element camera 2\nproperty short view\n"
      "element vertex 2\nproperty uchar x\nproperty list uchar short seen\nproperty uchar y\n"
      "property uchar scalar_Scan Angle\nproperty uchar z\n"
      "element range_grid 2\nproperty list uchar uchar vertex_indices\n";
  expect_at_every_chunk_size(
      make_ply_header("ascii", lines) + "7\n8\n1 2 5 5 2 9 3\n40 0 50 9 60\n0\n1 1\n",
      kTwoPositions);
  expect_at_every_chunk_size(make_ply_header("binary_little_endian", lines) + "ccCC" +
                                 "\1\2ssSS\2-\3" + "\x28\0\x32-\x3c"s + "\0\1\1"s,
                             kTwoPositions);
}

TEST(Properties, ASkippedRowMayExceedTheRowLimit) {
  const std::string header = make_ply_header(
      "ascii", "element vertex 1\n"s + kPlyXyz + "element tristrips 1\nproperty list int int i\n");
  std::string strip = "1000000";
  for (int i = 0; i < 1'000'000; ++i) strip += " 0";
  EXPECT_EQ(get_rows(decode(header + "1 2 3\n" + strip, {}, 1 << 18)), (Rows{{1, 2, 3}}));
}

TEST(Properties, PcdArraysAndPaddingAreSkipped) {
  const std::string header =
      "FIELDS x _ y histogram z\nSIZE 1 1 1 1 1\nTYPE U U U U U\nCOUNT 1 1 1 2 1\nPOINTS 2\nDATA ";
  expect_at_every_chunk_size(header + "ascii\n1 0 2 7 7 3\n40 0 50 7 7 60\n", kTwoPositions);
  expect_at_every_chunk_size(header + "binary\n\1_\2hh\3\x28_\x32hh\x3c" + "\0\0\0"s,
                             kTwoPositions);
  // Each block is one literal run: with the padding column, then without it as PCL writes.
  const std::string compressed = header + "binary_compressed\n";
  expect_at_every_chunk_size(compressed + "\x0d\0\0\0\x0c\0\0\0\x0b\1\x28__\2\x32hhhh\3\x3c"s,
                             kTwoPositions);
  expect_at_every_chunk_size(compressed + "\x0b\0\0\0\x0a\0\0\0\x09\1\x28\2\x32hhhh\3\x3c"s,
                             kTwoPositions);
}

// Colour

Rows transform_colours(const std::function<double(double)>& convert) {
  Rows rows = kTwoPoints;
  for (auto& row : rows) std::transform(row.begin() + 3, row.end(), row.begin() + 3, convert);
  return rows;
}

TEST(Colour, EachRangeIsBroughtToEightBits) {
  for (const char* real : {"float32 x y z r g b", "float64 x y z r g b"}) {
    expect_in_every_format(real, transform_colours([](double c) { return c / 255; }), kTwoPoints);
    expect_in_every_format(real, transform_colours([](double c) { return c / 254.99 - 1e-6; }),
                           kTwoPoints);
    expect_in_every_format(real, transform_colours([](double c) { return c + 0.3; }), kTwoPoints);
  }
  for (const int factor : {1, 256, 257}) {
    expect_in_every_format("uint16 x y z r g b",
                           transform_colours([&](double c) { return c * factor; }), kTwoPoints);
  }
}

TEST(Colour, MayBePackedInAnInteger) {
  expect_in_every_format("float32 x y z, uint32 rgba",
                         {{1, 2, 3, 0xff0a141e}, {40, 50, 60, 0x00ff8000}}, kTwoPoints);
  expect_in_every_format("float32 x y z, int32 rgb", {{1, 2, 3, -1}}, {{1, 2, 3, 255, 255, 255}});
}

TEST(Colour, MayBePackedInAFloat) {
  const auto carrier = [](std::uint32_t bits) { return double{std::bit_cast<float>(bits)}; };
  expect_in_every_format("float32 x y z rgb",
                         {{1, 2, 3, carrier(0xff0a141e)}, {40, 50, 60, carrier(0x00ff8000)}},
                         kTwoPoints);
  const std::string header = "FIELDS x y z rgb\nSIZE 1 1 1 4\nTYPE U U U F\nPOINTS 1\nDATA ";
  const Rows expected = {{1, 2, 3, 0x80, 0, 1}};
  EXPECT_EQ(get_rows(decode(header + "binary\n\1\2\3\1\0\x80\xff"s)), expected)
      << "a signalling NaN";
  EXPECT_EQ(get_rows(decode(header + "ascii\n1 2 3 4286578689\n")), expected) << "as an integer";
  EXPECT_EQ(get_rows(decode(header + "ascii\n1 2 3 4.2108e+06\n")),
            (Rows{{1, 2, 3, 0x80, 0x80, 0xe0}}))
      << "as in PCL's documentation";
}

// Text

TEST(Text, AcceptsWhitespaceAndNumberVariants) {
  expect_at_every_chunk_size(
      "\xef\xbb\xbfPLY\r\nformat  ascii\t1.0 \r\n\r\n element vertex +2\r\nproperty float x\r\n"
      "property int y\r\nproperty float z\r\nproperty uchar r\r\nproperty uchar g\r\n"
      "property uchar b\r\nend_header\r\n\r\n  100000e-005\t2.0   +3 10.0 2E1 030 \r\n \t\r\n\n"
      "40. .5e+2 60 255 128 -0",
      kTwoPoints);
}

TEST(Text, MayHaveOneBlankLineAnywhere) {
  const Rows rows = make_random_rows(70, 4, 1);
  const std::string file = encode_cloud(FileFormat::kPcdText, kDefaultFields, rows);
  for (auto end = file.find('\n'); end != std::string::npos; end = file.find('\n', end + 1)) {
    // In chunks, so that a miscount is not hidden by the declared number of rows.
    ASSERT_EQ(get_rows(decode(std::string(file).insert(end, "\n"), {}, 500)), rows) << end;
  }
}

TEST(Text, ACrlfHeaderMayLeadABinaryBody) {
  expect_at_every_chunk_size(
      "ply\r\nformat binary_little_endian 1.0\r\nelement vertex 1\r\nproperty uchar x\r\n"
      "property uchar y\r\nproperty uchar z\r\nend_header\r\n\n\r\n",
      {{10, 13, 10}});
}

TEST(Text, LinesMayEndInCrAlone) {
  for (const FileFormat format : kFileFormats) {
    std::string file = encode_cloud(format, kDefaultFields, kTwoPoints);
    const bool is_text = format == FileFormat::kPlyText || format == FileFormat::kPcdText;
    const std::size_t header_end =
        file.find('\n', file.find(file.starts_with("ply") ? "end_header" : "DATA"));
    std::replace(file.begin(), is_text ? file.end() : file.begin() + header_end + 1, '\n', '\r');
    expect_at_every_chunk_size(file, kTwoPoints);
  }
}

TEST(Text, IgnoresTheLocale) {
  struct DecimalComma : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
  };
  const std::locale before = std::locale::global(std::locale(std::locale(), new DecimalComma));
  const Rows rows = get_rows(decode("FIELDS x y z\nPOINTS 2\nDATA ascii\n0.5 1.25e1 3\n0 0 0"));
  std::locale::global(before);
  EXPECT_EQ(rows, (Rows{{0.5, 12.5, 3}, {0, 0, 0}}));
}

TEST(Text, FastPathRoundsCorrectlyOrDeclines) {
  std::mt19937 random(4);
  int taken = 0;
  for (int i = 0; i < 100'000; ++i) {
    std::string token = random() % 2 ? "-" : "";
    for (auto digits = 1 + random() % 10; digits > 0; --digits) token += '0' + random() % 10;
    if (random() % 4) token += '.';
    for (auto digits = random() % 18; digits > 0; --digits) token += '0' + random() % 10;
    const bool is_corrupted = random() % 8 == 0;
    if (is_corrupted) token.insert(random() % token.size(), 1, "/:,\xb5"[random() % 4]);
    token.resize(64, ' ');
    double value = 0;
    if (!io::parse_short_decimal(token.data(), value)) continue;
    ++taken;
    ASSERT_FALSE(is_corrupted) << token;
    ASSERT_EQ(value, std::strtod(token.c_str(), nullptr)) << token;
  }
  EXPECT_GT(taken, 30'000);
}

// Points

TEST(Points, ThatAreNotFiniteAreDroppedAndCounted) {
  const Rows rows = {{NAN, NAN, NAN, NAN, NAN, NAN},
                     kTwoPoints[0],
                     {0, INFINITY, 0, 999, 0, 0},
                     {0, 0, -INFINITY, 0, 0, 0},
                     kTwoPoints[1]};
  for (const FileFormat format : kFileFormats) {
    const Cloud cloud = decode(encode_cloud(format, "float32 x y z r g b", rows));
    EXPECT_EQ(get_rows(cloud), kTwoPoints);
    EXPECT_EQ(cloud.dropped, 3);
  }
  const Cloud from_text =
      decode(make_ply_header("ascii", "element vertex 6\n"s + kPlyXyz) +
             "-nan(ind) 0 0\n1.#QNAN 0 0\n-1.#INF00 0 0\nInfinity 0 0\n1e999 0 0\n"
             "1e-999 2 3\n");
  EXPECT_EQ(get_rows(from_text), (Rows{{0, 2, 3}}));
}

TEST(Points, AreSummarisedInTheFilesCoordinatesWithTheirDuplicates) {
  const Rows rows = {{500000.001, 2, 3, 0, 10, 30},
                     {500000.001, 2, 3, 0, 10, 30},
                     {NAN, -9, 9, 255, 255, 255},
                     {500001.003, -1, 4, 3, 40, 0}};
  const std::string file =
      compress_gzip(encode_cloud(FileFormat::kPlyBig, "float64 x y z, uint8 r g b", rows));
  MemorySource source(file);
  const CloudSummary summary = summarise_cloud(source, {}, get_workers());
  EXPECT_EQ(summary.header.format, "PLY, binary big-endian, gzip");
  EXPECT_EQ(summary.header.points, 4);
  EXPECT_EQ(summary.points, 3);
  EXPECT_EQ(summary.dropped, 1);
  EXPECT_EQ(summary.min, (Vec3d{500000.001, -1, 3}));
  EXPECT_EQ(summary.max, (Vec3d{500001.003, 2, 4}));
  EXPECT_EQ(summary.mean_rgb, (Vec3d{1, 20, 20}));
}

// The origin

Rows make_utm_rows(double extent) {
  Rows rows = make_random_rows(500, 5, extent / 20000);
  for (auto& row : rows) row = {row[0] + 512345.678, row[1] - 4567890.123, row[2]};
  return rows;
}

void expect_rows_near(const Rows& read, const Rows& written, double tolerance) {
  ASSERT_EQ(read.size(), written.size());
  for (std::size_t i = 0; i < read.size(); ++i) {
    ASSERT_THAT(read[i], testing::Pointwise(testing::DoubleNear(tolerance), written[i]));
  }
}

TEST(Origin, BoundsTheRoundingErrorInEveryFormatAndOrder) {
  for (const double extent : {0.05, 3.0, 2000.0}) {
    Rows rows = make_utm_rows(extent);
    const Origin origin =
        decode(encode_cloud(FileFormat::kPlyLittle, "float64 x y z", rows)).origin;
    EXPECT_EQ(origin, (Origin{std::round(origin[0]), std::round(origin[1]), 0}));
    for (const FileFormat format : kFileFormats) {
      std::ranges::shuffle(rows, std::mt19937(6));
      const std::string file = encode_cloud(format, "float64 x y z", rows);
      const Cloud reference = decode(file, {}, 100);
      EXPECT_EQ(reference.origin, origin);
      expect_rows_near(get_rows(reference), rows, 1e-6 * extent);
      EXPECT_TRUE(decode(file, make_origin_options(origin)).points == reference.points);
    }
  }
}

TEST(Origin, IgnoresFarOutliersHoweverOftenTheyAreRepeated) {
  const Rows site = make_utm_rows(3);
  Rows rows = site;
  rows.push_back({0, 0, 0});
  const Cloud once = decode(encode_cloud(FileFormat::kPlyLittle, "float64 x y z", rows));
  expect_rows_near(get_rows(once), rows, 0.25);
  Rows kept = get_rows(once);
  kept.pop_back();
  expect_rows_near(kept, site, 3e-6);

  rows.insert(rows.end(), 10 * site.size(), {0, 0, 0});
  std::ranges::shuffle(rows, std::mt19937(6));
  for (const FileFormat format : kFileFormats) {
    EXPECT_EQ(decode(encode_cloud(format, "float64 x y z", rows)).origin, once.origin);
  }
}

TEST(Origin, OfALargeCloudIgnoresAFarOutlier) {
  Rows rows = make_random_rows(20'000, 7, 1e-4);
  for (auto& row : rows) row = {row[0] + 512345.678, row[1] - 4567890.123, row[2]};
  const Origin origin = decode(encode_cloud(FileFormat::kPlyLittle, "float64 x y z", rows)).origin;
  EXPECT_EQ(origin, (Origin{512345, -4567891, 0}));
  rows[0] = {0, 0, 0};
  EXPECT_EQ(decode(encode_cloud(FileFormat::kPlyLittle, "float64 x y z", rows)).origin, origin);
}

TEST(Origin, IsZeroForACloudNearZero) {
  const Cloud cloud =
      decode(encode_cloud(FileFormat::kPlyLittle, "float64 x y z", {{0.1, 9, 9}, {2, 9, 9}}));
  EXPECT_EQ(cloud.origin, Origin{});
  EXPECT_EQ(cloud.points[0], (Point{0.1F, 9, 9, {}}));
}

TEST(Origin, OfTheReferenceIsUsedAsItIs) {
  const std::string file = encode_cloud(FileFormat::kPlyLittle, "float32 x y z", kTwoPositions);
  EXPECT_EQ(decode(file, make_origin_options({1, 1, 1})).points[0], (Point{0, 1, 2, {}}));
  const std::string far = encode_cloud(FileFormat::kPlyLittle, "float64 x y z", make_utm_rows(1));
  EXPECT_EQ(decode(far, make_origin_options({})).origin, Origin{});
}

TEST(Origin, PreservesLargeIntegers) {
  const Rows rows = {{2'000'000'001, -7, 0}, {2'000'000'002, 8, 1}};
  expect_in_every_format("int32 x y z", rows, rows);
}

TEST(Origin, PreservesDistortedCloudsOfAnExactReference) {
  const Cloud reference = decode(
      encode_cloud(FileFormat::kPlyLittle, "float32 x y z", {{4e6, 0, 0}, {4e6 + 10, 0, 0}}));
  const Rows noisy = {{4e6 + 0.01, 0, 0}};
  const std::string file = encode_cloud(FileFormat::kPlyLittle, "float64 x y z", noisy);
  expect_rows_near(get_rows(decode(file, make_origin_options(reference.origin))), noisy, 1e-5);
}

TEST(Origin, TextWithDoublesDeclaredAsFloatKeepsItsPrecision) {
  const Rows rows = make_utm_rows(3);
  expect_rows_near(get_rows(decode(encode_cloud(FileFormat::kPlyText, "float32 x y z", rows))),
                   rows, 3e-6);
}

TEST(Origin, TextPrintedFromFloatsEqualsTheBinaryFile) {
  const Rows rows = make_utm_rows(300);
  const Cloud binary = decode(encode_cloud(FileFormat::kPlyLittle, "float32 x y z", rows));
  for (const char* row_format :
       {"{} {} {}\n", "{:.9g} {:.9g} {:.9g}\n", "{:.2f} {:.3f} {:.9g}\n"}) {
    std::string text = make_ply_header("ascii", "element vertex 500\n"s + kPlyXyz);
    for (const auto& row : rows) {
      const std::vector<float> xyz(row.begin(), row.end());
      text += fmt::format(fmt::runtime(row_format), xyz[0], xyz[1], xyz[2]);
    }
    EXPECT_TRUE(decode(text).points == binary.points) << row_format;
    EXPECT_TRUE(decode(text, make_origin_options(binary.origin)).points == binary.points)
        << row_format;
  }
}

// Files from real tools

void expect_summary(const CloudSummary& summary, std::istream& expected) {
  const auto next = [&] {
    std::string cell;
    std::getline(expected, cell, ',');
    return cell.empty() ? NAN : std::stod(cell);
  };
  EXPECT_EQ(summary.header.points, next());
  EXPECT_EQ(summary.points, next());
  for (const auto& corner : {summary.min, summary.max}) {
    // The table has nine digits, of values that were rounded to their declared type.
    for (const double value : corner) EXPECT_FLOAT_EQ(value, next());
  }
  for (int channel = 0; channel < 3; ++channel) {
    const double mean = summary.mean_rgb ? (*summary.mean_rgb)[channel] : NAN;
    EXPECT_THAT(mean, testing::NanSensitiveDoubleNear(next(), 1e-4));
  }
}

TEST(RealFiles, MatchTheirExpectedSummaries) {
  const auto directory = find_real_data("formats");
  if (!directory) GTEST_SKIP() << "PCQA_TEST_DATA has no formats/";
  std::istringstream table(read_file(*directory / "expected.csv"));
  std::string name, rest;
  std::getline(table, rest);
  int files = 0;
  for (; std::getline(table, name, ',') && std::getline(table, rest); ++files) {
    SCOPED_TRACE(name);
    std::istringstream expected(rest);
    expect_summary(summarise_file(*directory / name), expected);
  }
  EXPECT_GT(files, 0);
}

}  // namespace
}  // namespace pcqa::test
