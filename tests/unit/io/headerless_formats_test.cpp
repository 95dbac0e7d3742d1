#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>
#include <random>
#include <ranges>

#include "core/base/error.h"
#include "core/io/sources.h"

#include "tests/unit/io/cloud_files.h"
#include "tests/unit/support/data.h"

namespace pcqa::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const Rows kTextPoints = {{1.5, -2.25, 3, 10, 20, 30}, {40, 0.5, 60.125, 255, 128, 0}};

// NOLINTBEGIN(bugprone-suspicious-missing-comma): long files span several literals.
TEST(DelimitedText, EveryDialectGivesTheSameCloud) {
  for (const std::string file : {
           "1.5 -2.25 3 10 20 30\n40 0.5 60.125 255 128 0",
           "\xef\xbb\xbf  1.5\t-2.25   3 10 20 30 \r\n\r\n40 .5 60.125 255 128 0\r\n",
           "1.5 -2.25 3 10 20 30\r40 0.5 60.125 255 128 0\r",
           "1.5,-2.25,3,10,20,30,\n,,,,,\n40,0.5,60.125,255,128,0,\n",
           "1.5, -2.25, 3, 10, 20, 30\n# comment\n40, 0.5, 60.125, 255, 128, 0\n",
           "1.5|-2.25|3|10|20|30\n40|0.5|60.125|255|128|0\n",
           "sep=;\n1,5;-2,25;3;10;20;30\n40;0,5;60,125;255;128;0\n",
           "1,5 -2,25 3 10 20 30\n40 0,5 60,125 255 128 0\n",
           "\"1,5\",\"-2,25\",3,10,20,30\n40,\"0,5\",\"60,125\",255,128,0\n",
           "\"1.5\" \"-2.25\" \"3\" 10 20 30\n\"\" \"\"\n40 0.5 60.125 255 128 0\n",
           "Scan 3 of the north wall, in x y z order\n\n1.5 -2.25 3 10 20 30\n40 0.5 60.125 255 "
           "128 0\n",
           "//X,Y,Z,R,G,B\n2\n1.5,-2.25,3,10,20,30\n40,0.5,60.125,255,128,0\n",
           "# x y z red green blue\n1.5,-2.25,3,10,20,30\n40,0.5,60.125,255,128,0\n",
           "X (m) Y (m) Z (m) R G B\n1.5 -2.25 3 10 20 30\n40 0.5 60.125 255 128 0\n",
           "Survey\nPoint ID;Blue;Green;Red;Easting [m];Northing [m];Elevation "
           "[m];Note\n#1;30;20;10;1,5;-2,25;3;\nP 2;0;128;255;40;0,5;60,125;\"a; b\"\n",
           ",x,y,z,r,g,b\n0,1.5,-2.25,3,10,20,30\n1,40,0.5,60.125,255,128,0\n",
           "0,1,2,3,4,5\n1.5,-2.25,3,10,20,30\n40,0.5,60.125,255,128,0\n",
           "0\t1\t2\t3\t4\t5\n1.5\t-2.25\t3\t10\t20\t30\n40\t0.5\t60.125\t255\t128\t0\n",
           "\t0\t1\t2\t3\t4\t5\n0\t1.5\t-2.25\t3\t10\t20\t30\n1\t40\t0.5\t60.125\t255\t128\t0\n",
           " 0 1 2 3 4 5\n0 1.5 -2.25 3 10 20 30\n1 40 0.5 60.125 255 128 0\n",
           "\tx\ty\tz\tr\tg\tb\n0\t1.5\t-2.25\t3\t10\t20\t30\n1\t40\t0.5\t60.125\t255\t128\t0\n",
           ";0;1;2;3;4;5\n0;1,5;-2,25;3;10;20;30\n1;40;0,5;60,125;255;128;0\n",
           "x\ty\tnote\tz\tr\tg\tb\n1.5\t-2.25\t\t3\t10\t20\t30\n40\t0.5\ta "
           "b\t60.125\t255\t128\t0\n",
           "1\n1.5 -2.25 3 -900 10 20 30\n1\n40 0.5 60.125 7 255 128 0\n",
       }) {
    for (const std::size_t chunk_bytes : {1, 1000}) {
      Rows rows;
      EXPECT_NO_THROW(rows = get_rows(decode(file, {}, chunk_bytes))) << get_decode_error(file);
      EXPECT_EQ(rows, kTextPoints) << file;
    }
  }
}
// NOLINTEND(bugprone-suspicious-missing-comma)

TEST(DelimitedText, TitleMayHaveNumbersOrTheKeywordOfAnotherFormat) {
  for (const std::string title : {"Off road scan", "Version 2 export", "Fields north",
                                  "Scan 2024 01 15", "Exported 15.01.2024 10.30\n"}) {
    const std::string file = title + "\n1.5 -2.25 3 10 20 30\n40 0.5 60.125 255 128 0\n";
    EXPECT_EQ(get_rows(decode(file, {}, 1)), kTextPoints) << title;
  }
  for (const char* file : {"OFF\n1 0 0\n1 2 3\n", "COFF 1 0 0\n1 2 3\n", "OFF # a\n1 0 0\n"})
    EXPECT_THAT(get_decode_error(file), HasSubstr("an OFF mesh"));
}

TEST(DelimitedText, HeadingsHaveSynonyms) {
  for (const std::string header : {"id east north height I color_r color_g color_b",
                                   "i Points:0 Points:1 Points:2 Reflectivity RGB:0 RGB:1 RGB:2"}) {
    const Cloud cloud = decode(header + "\n9 1 2 3 7 10 20 30\n");
    EXPECT_EQ(get_rows(cloud), (Rows{{1, 2, 3, 10, 20, 30}})) << header;
    EXPECT_THAT(cloud.reflectance, ElementsAre(7)) << header;
  }
}

TEST(DelimitedText, HeaderWithUnknownNamesGivesAFinding) {
  for (const char* file : {"id px py pz\n1 2 3 4\n", "# id,px,py,pz\n1,2,3,4\n"})
    EXPECT_THAT(get_finding_kinds(decode(file)), ElementsAre("columns_ambiguous")) << file;
  EXPECT_THAT(decode("Scan 3 north wall\n1 2 3 4\n").findings, testing::IsEmpty());
}

TEST(DelimitedText, PointThatMayBePandasHeadingsGivesAFinding) {
  for (const char* file :
       {"0,1,2\n7,8,9\n", "0 1 2\n7.5 8.5 9.5\n", "\t0\t1\t2\n\t7\t8\t9\n", "0 1 2 3\n6 7 8 9\n"}) {
    const Cloud cloud = decode(file);
    EXPECT_EQ(cloud.points.size(), 2) << file;
    EXPECT_THAT(get_finding_kinds(cloud), ElementsAre("columns_ambiguous")) << file;
  }
  EXPECT_THAT(get_decode_error("0 1 2\n6 7 8 9\n"), HasSubstr("too long"));
}

TEST(DelimitedText, ColumnsWithoutAHeaderAreInferred) {
  DecodeOptions options;
  options.keep_normals = true;
  const Rows coloured = {{1, 2, 3, 10, 20, 30}};
  EXPECT_THAT(decode("1 2 3 0.5\n").reflectance, ElementsAre(0.5));
  EXPECT_THAT(decode("1 2 3 0 0.6 -0.8\n", options).normals, ElementsAre(Normal{0, 0.6, -0.8}));
  EXPECT_EQ(get_rows(decode("1 2 3 1 0.2 1\n")), (Rows{{1, 2, 3, 255, 51, 255}}));
  EXPECT_THAT(decode("1\n1 2 3 -7 10 20 30\n").reflectance, ElementsAre(-7));
  const Cloud with_alpha = decode("1 2 3 10 20 30 255\n");
  EXPECT_EQ(get_rows(with_alpha), coloured);
  EXPECT_THAT(get_finding_kinds(with_alpha), ElementsAre("column_ignored"));
  for (const char* file : {"1 2 3 10 20 30 0 1 0\n", "1 2 3 0 1 0 10 20 30\n"}) {
    const Cloud cloud = decode(file, options);
    EXPECT_EQ(get_rows(cloud), coloured);
    EXPECT_THAT(cloud.normals, ElementsAre(Normal{0, 1, 0}));
  }
}

// More rows than the sample from which the layout is detected.
constexpr std::size_t kLongPrefixRows = 30'000;

std::string repeat_row(std::string_view row, std::size_t count = kLongPrefixRows) {
  return std::views::repeat(row, count) | std::views::join | std::ranges::to<std::string>();
}

// The rows of `text` as a float64 NumPy matrix.
std::string convert_to_npy(const std::string& text, bool is_fortran_order) {
  std::vector<double> values;
  for (const char* next = text.c_str(); next[1] != 0;)
    values.push_back(std::strtod(next, const_cast<char**>(&next)));
  const std::size_t rows = std::ranges::count(text, '\n'), columns = values.size() / rows;
  std::string file =
      fmt::format("\x93NUMPY\x01{0}\x76{0}{1:<117}\n", '\0',
                  fmt::format("{{'descr': '<f8', 'fortran_order': {}, 'shape': ({}, {})}}",
                              is_fortran_order ? "True" : "False", rows, columns));
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double value = values[is_fortran_order ? i % rows * columns + i / rows : i];
    file.append(reinterpret_cast<const char*>(&value), sizeof(value));
  }
  return file;
}

TEST(UnnamedColumns, AreInferredFromAllRowsInAnyOrder) {
  struct Case {
    std::string_view common_row;
    std::string_view rare_row;
    std::vector<double> expected_point;  // That of `rare_row`, as is the normal.
    std::optional<Normal> expected_normal;
  };
  const Normal down{0, 0.6, -0.8};
  for (const auto& [common_row, rare_row, expected_point, expected_normal] : {
           Case{"0 0 0 1 0 0\n", "1 2 3 1 0.2 1\n", {1, 2, 3, 255, 51, 255}, {}},
           Case{"0 0 0 0 0 0\n", "1 2 3 0 0.6 -0.8\n", {1, 2, 3}, down},
           Case{"0 0 0 nan nan nan\n", "1 2 3 0 0.6 -0.8\n", {1, 2, 3}, down},
           Case{"nan 0 0 7 7 nan\n", "1 2 3 10 20 30\n", {1, 2, 3, 10, 20, 30}, {}},
           Case{"nan 0 0 7 7 7\n", "1 2 3 0 0.6 -0.8\n", {1, 2, 3}, down},
           Case{"0 0 0 0 0 1 1 0 0\n", "1 2 3 0 0.6 -0.8 1 0.2 1\n", {1, 2, 3, 255, 51, 255}, down},
           Case{"0 0 0 1 0 0 0 0 0\n", "1 2 3 1 0.2 1 0 0.6 -0.8\n", {1, 2, 3, 255, 51, 255}, down},
           Case{"0 0 0 0 0 0 0 0 0\n", "1 2 3 0 0.6 -0.8 9 8 7\n", {1, 2, 3, 9, 8, 7}, down},
       }) {
    for (const bool is_rare_row_last : {true, false}) {
      std::string text = repeat_row(common_row);
      text.insert(is_rare_row_last ? text.size() : 0, rare_row);
      for (const std::string& file :
           {text, convert_to_npy(text, false), convert_to_npy(text, true)}) {
        SCOPED_TRACE(fmt::format("{}{}{}", common_row, rare_row, file.substr(1, 5)));
        DecodeOptions options;
        options.keep_normals = true;
        const Cloud cloud = decode(file, options, 1 << 16);
        const std::size_t index = is_rare_row_last ? cloud.points.size() - 1 : 0;
        EXPECT_EQ(get_rows(cloud)[index], expected_point);
        EXPECT_TRUE(cloud.has_colour || cloud.points[index].colour == Colour{});
        EXPECT_THAT(cloud.findings, testing::IsEmpty());
        ASSERT_EQ(cloud.normals.size(), expected_normal ? cloud.points.size() : 0);
        if (expected_normal) {
          EXPECT_EQ(cloud.normals[index], *expected_normal);
        }
      }
    }
  }
}

TEST(UnnamedColumns, ThatMayBeColourOrNormalsGiveAFinding) {
  for (const char* file : {"1 2 3 1 0 0\n", "1 2 3 1 0 0 0 0 1\n"})
    EXPECT_THAT(get_finding_kinds(decode(file)), ElementsAre("columns_ambiguous")) << file;
}

TEST(UnnamedColumns, ColourErrorsApplyOnlyToColourThatIsRead) {
  DecodeOptions options;
  options.ignore_colour = true;
  options.keep_normals = true;
  for (const char* file : {"1 2 3 9 9 9\n1 2 3 9 nan 9\n", "1 2 3 4 5 6 7 8 9\n"}) {
    EXPECT_THAT(get_decode_error(file),
                testing::AnyOf(HasSubstr("point 2: a colour"), HasSubstr("unit length")));
    EXPECT_EQ(get_decode_error(file, options), "");
  }
}

TEST(DelimitedText, DecimalCommaMayFirstAppearLate) {
  for (const auto& [first_row, last_row] : {std::pair{"100;200;300\n", "1,5;2;3\n"},
                                            {"100,200,300\n", "\"1,5\",2,3\n"},
                                            {"1,250 2 3\n", "1,5 2 3\n"}}) {
    EXPECT_THAT(get_rows(decode(repeat_row(first_row) + last_row, {}, 1 << 16)).back(),
                ElementsAre(1.5, 2, 3));
  }
  EXPECT_THAT(get_decode_error(repeat_row("100 200 300\n") + "1,250 2 3\n"),
              HasSubstr("thousands separator"));
}

TEST(DelimitedText, CellsAreNeverShifted) {
  // The padding rows move the invalid one through every lane of the vectorised path.
  for (std::size_t padding_rows = 1; padding_rows < 66; ++padding_rows) {
    for (const char* row :
         {"4,,5,6", "4, ,5,6", ",4,5,6", "4,\"\",5,6", "4 5,6", "4\t5,6", "\"4,5\",6", "4 5 6"}) {
      const std::string file =
          repeat_row("10,2,3\n", padding_rows) + row + "\n" + repeat_row("10,2,3\n", 9);
      ASSERT_THAT(get_decode_error(file), HasSubstr(fmt::format("line {}:", padding_rows + 1)))
          << row;
    }
  }
  EXPECT_THAT(get_decode_error("x\ty\tz\n1\t2\t3\n4\t\t5\t6\n"), HasSubstr("line 3:"));
  const Rows expected = {{1, 2, 3}, {4, 5, 6}};
  for (const char* file : {"1,2,3\n 4 , 5 ,6 ,,\n", "1\t2\t3\n4\t\t5\t6\n"})
    EXPECT_EQ(get_rows(decode(file)), expected) << file;
}

TEST(DelimitedText, InvalidOrAmbiguousFilesNameTheCause) {
  for (const auto& [file, cause] : std::initializer_list<std::pair<const char*, const char*>>{
           {"1 2\n3 4\n", "2 columns"},
           {"1 2 3 4 5\n", "5 unnamed columns"},
           {"1 2 3 4 5 6 7 8 9\n", "unit length"},
           {"1 2 3\n\n4 5\n", "line 3: the row is too short"},
           {"1 2 3\n4 5 6 7\n", "line 2: the row is too long"},
           {"one 2 3\n4 5 6\n", "line 1: 'x' is 'one'"},
           {"1,2,3\n#N/A,5,6\n", "line 2: 'x' is '#N/A'"},
           {"1,2,3\n4,,6\n", "line 2: 'y' is ''"},
           {"12,345 1,500 3\n", "decimal mark or a thousands separator"},
           {"1.234,5;2,5;3\n1,5;2;3\n", "line 1: 'x' is '1.234,5'"},
           {"id,a,b,c\n1,2,3,4\n", "no columns x, y and z"},
           {"x y z\n1 2 3 4\n", "has 3 columns"},
           {"3\n1 2 3\n4 5 6\n", "ends after 2 of the 3 rows"},
           {"1\n1 2 3\n4 5 6\n", "line 3: there are more rows"}}) {
    EXPECT_THAT(get_decode_error(file), HasSubstr(cause)) << file;
  }
}

std::string encode_scan(std::size_t points, std::size_t columns) {
  std::mt19937 random(1);
  std::uniform_real_distribution<float> coordinate(-50, 50);
  std::vector<float> values;
  for (std::size_t i = 0; i < points; ++i) {
    values.insert(values.end(),
                  {coordinate(random), coordinate(random), coordinate(random), (i % 5) / 4.0F});
    if (columns == 5) values.push_back(i % 32);
  }
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)};
}

DecodeOptions make_named_options(const std::string& name, const std::string& format = "") {
  DecodeOptions options;
  options.name = name;
  options.format = format;
  return options;
}

TEST(LidarScan, IsRecognisedByNameOrOption) {
  const Cloud expected = decode(encode_scan(3000, 4), make_named_options("000008.bin"));
  ASSERT_EQ(expected.points.size(), 3000);
  EXPECT_EQ(expected.reflectance[2997], 0.5);
  for (const Cloud& cloud :
       {decode(encode_scan(3000, 4), make_named_options("-", "kitti"), 7),
        decode(compress_gzip(encode_scan(3000, 4)), make_named_options("A.BIN.gz")),
        decode(encode_scan(3000, 5), make_named_options("a.pcd.bin")),
        decode(encode_scan(3000, 5), make_named_options("a.bin", "nuscenes"))}) {
    EXPECT_TRUE(cloud.points == expected.points);
    EXPECT_TRUE(cloud.reflectance == expected.reflectance);
  }
  EXPECT_EQ(get_rows(decode("1 2 3\n", make_named_options("text.bin"))), (Rows{{1, 2, 3}}));
  const std::string ply = encode_cloud(FileFormat::kPlyLittle, "float32 x y z", {{1, 2, 3}});
  EXPECT_EQ(get_rows(decode(ply, make_named_options("decoded.bin", "nuscenes"))),
            (Rows{{1, 2, 3}}));
}

TEST(LidarScan, MayStartLikeAnotherFormat) {
  for (const std::string_view start : {"\x1f\x8b", "\xff\xfe", "# "}) {
    EXPECT_EQ(
        decode(encode_scan(100, 4).replace(0, 2, start), make_named_options("a.bin")).points.size(),
        100);
  }
}

TEST(LidarScan, OtherContentsAreRefused) {
  const DecodeOptions kitti = make_named_options("a.bin");
  std::string bitstream(1600, '\0');
  std::ranges::generate(bitstream, std::mt19937(2));
  EXPECT_THAT(get_decode_error(bitstream, kitti), HasSubstr("bitstream"));
  EXPECT_THAT(get_decode_error(encode_scan(100, 4) + "ab", kitti),
              HasSubstr("not a multiple of 16"));
  EXPECT_THAT(get_decode_error(encode_scan(400, 5), kitti), HasSubstr("--input-format nuscenes"));
  EXPECT_THAT(get_decode_error(encode_scan(500, 4), make_named_options("a.pcd.bin")),
              HasSubstr("often negative"));
  EXPECT_THAT(get_decode_error(encode_scan(100, 4)), HasSubstr("--input-format"));
  EXPECT_THAT(get_decode_error("abc\n", make_named_options("a", "ply")),
              HasSubstr("not in the requested format"));
  EXPECT_THAT(get_decode_error("1 2 3\n", make_named_options("a", "e57")),
              HasSubstr("'e57' is not an input format"));
}

TEST(LidarScan, OtherColumnCountIsRefusedWithoutNegativeValues) {
  for (const std::size_t columns : {3, 6, 7}) {
    std::mt19937 random(3);
    std::uniform_real_distribution<float> noise(0, 1);
    std::vector<float> values(columns * 400);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = i % columns * 2 + noise(random);
    const std::string_view file(reinterpret_cast<const char*>(values.data()),
                                values.size() * sizeof(float));
    EXPECT_THAT(get_decode_error(file, make_named_options("a.bin")),
                HasSubstr(fmt::format("seems to have {} float32", columns)));
    EXPECT_EQ(get_decode_error(file, make_named_options("a.bin", "kitti")), "");
  }
}

TEST(LidarScan, LeadingZerosDoNotHideOtherContents) {
  const std::string zeros(80'000, '\0');
  EXPECT_THAT(get_decode_error(zeros + encode_scan(40'000, 5), make_named_options("a.bin")),
              HasSubstr("--input-format nuscenes"));
  EXPECT_THAT(get_decode_error(zeros + encode_scan(40'000, 4), make_named_options("a.pcd.bin")),
              HasSubstr("often negative"));
  EXPECT_EQ(get_decode_error(zeros + encode_scan(40'000, 4), make_named_options("a.bin")), "");
}

TEST(UndeclaredCount, IsAnnouncedBeforeItIsExceededAndObeysTheLimit) {
  constexpr std::size_t kPoints = 200'000;
  std::string text;
  for (std::size_t i = 0; i < kPoints; ++i) text += "1 2 3\n";
  for (const std::string& file : {text, encode_scan(kPoints, 4)}) {
    DecodeOptions options = make_named_options("a.bin");
    std::vector<CloudHeader> headers, revisions;
    options.on_header = [&](const CloudHeader& header) { headers.push_back(header); };
    options.on_resize = [&](const CloudHeader& header) { revisions.push_back(header); };
    EXPECT_EQ(decode(file, options, 1 << 16).points.size(), kPoints);
    ASSERT_EQ(headers.size(), 1);
    ASSERT_GT(revisions.size(), 1);
    EXPECT_GT(revisions.front().points, headers.front().points);
    EXPECT_EQ(revisions.back().points, kPoints);
    EXPECT_GT(revisions.back().decode_bytes, kPoints * sizeof(Point));

    options.size_hint_bytes = file.size();
    decode(file, options, 1 << 16);
    EXPECT_THAT(headers.back().points,
                testing::AllOf(testing::Ge(kPoints), testing::Lt(1.1 * kPoints)));

    options = make_named_options("a.bin");
    options.limits.max_points = kPoints - 1;
    EXPECT_EQ(get_decode_error(file, options),
              "limit: the file is over the limit of 199999 points");

    WorkerPool pool(1);
    MemorySource source(file, 1 << 16);
    bool is_announced = false;
    options.on_header = [&](const CloudHeader&) { is_announced = true; };
    EXPECT_THROW(decode_cloud(source, options, Workers(pool, [&] { return is_announced; })),
                 Cancelled);
  }
}

}  // namespace
}  // namespace pcqa::test
