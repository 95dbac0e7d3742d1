#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cmath>

#include "core/base/error.h"
#include "core/io/make_cloud.h"

#include "tests/unit/io/cloud_files.h"
#include "tests/unit/support/data.h"

namespace pcqa::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// 256 points whose channels run through the 8-bit levels, converted by `widen`.
Rows make_ramp_rows(const std::function<double(double)>& widen = std::identity()) {
  Rows rows;
  for (int level = 0; level < 256; ++level) {
    rows.push_back({1.0 * level, 0, 0, widen(level), widen(255 - level), widen(level >> 1)});
  }
  return rows;
}

Cloud decode_colours(const std::string& type, const Rows& rows, const DecodeOptions& options = {}) {
  return decode(encode_cloud(FileFormat::kPlyLittle, "float32 x y z, " + type + " r g b", rows),
                options);
}

TEST(ColourRange, IsInferredForEachBitDepthAndWidening) {
  for (const int bits : {8, 10, 12, 16}) {
    const double full_scale = (1 << bits) - 1;
    for (const Rows& rows :
         {make_ramp_rows([&](double level) { return level * (1 << (bits - 8)); }),
          make_ramp_rows([&](double level) { return std::round(level * full_scale / 255); })}) {
      for (const std::string type : {"uint16", "int32", "float32"}) {
        for (const FileFormat format : kFileFormats) {
          const Cloud cloud =
              decode(encode_cloud(format, "float32 x y z, " + type + " r g b", rows));
          ASSERT_EQ(get_rows(cloud), make_ramp_rows()) << bits << " bits in " << type;
          EXPECT_EQ(cloud.colour_encoding.full_scale, full_scale);
          EXPECT_THAT(cloud.findings, IsEmpty());
        }
      }
    }
  }
}

TEST(ColourRange, IgnoresOutliersAndReportsThem) {
  for (const double outlier : {256, 1000, 65535, 100'000}) {
    Rows rows = make_ramp_rows(), expected = rows;
    rows[7][3] = outlier;
    expected[7][3] = 255;
    rows[9][4] = -3;
    expected[9][4] = 0;
    const Cloud cloud = decode_colours("int32", rows);
    EXPECT_EQ(get_rows(cloud), expected);
    ASSERT_THAT(get_finding_kinds(cloud), ElementsAre("colour_clamped"));
    EXPECT_THAT(cloud.findings[0].message, HasSubstr("2 of 768 colour values"));
  }
}

TEST(ColourRange, IgnoresNoDataMarkersAndUncolouredPoints) {
  Rows marked = make_ramp_rows();
  for (int i = 0; i < 12; ++i) marked[i] = {0, 0, 0, 65535, 65535, 65535};
  EXPECT_EQ(decode_colours("uint16", marked).colour_encoding.full_scale, 255);

  Rows sparse = make_ramp_rows([](double level) { return level * 257; });
  sparse.resize(40'000, {0, 0, 0, 0, 0, 0});
  EXPECT_EQ(decode_colours("uint16", sparse).colour_encoding.full_scale, 65535);
}

TEST(ColourRange, ClampsTheOvershootOfLearnedDecoders) {
  const Cloud cloud = decode_colours(
      "float32", make_ramp_rows([](double level) { return level / 255 * 1.2 - 0.1; }));
  EXPECT_EQ(cloud.colour_encoding, (ColourEncoding{true, 32, 1}));
  EXPECT_EQ(get_rows(cloud).front(), (std::vector<double>{0, 0, 0, 0, 255, 0}));
  EXPECT_THAT(get_finding_kinds(cloud), ElementsAre("colour_clamped"));
}

TEST(ColourRange, OfTheReferenceAppliesIfTypeAndValuesFit) {
  const Rows dark = {{0, 0, 0, 200, 100, 4}};
  DecodeOptions options;
  options.reference_colour = {false, 16, 1023};
  EXPECT_EQ(get_rows(decode_colours("uint16", dark, options)), (Rows{{0, 0, 0, 50, 25, 1}}));
  EXPECT_EQ(get_rows(decode_colours("int32", dark, options)), dark);
  EXPECT_EQ(get_rows(decode_colours("uint16", {{0, 0, 0, 65535, 256, 0}}, options)),
            (Rows{{0, 0, 0, 255, 1, 0}}));
}

TEST(ColourRange, OfDarkWidenedBytesIs16Bits) {
  const auto darken = [](double level) { return std::floor(level / 16); };
  for (const int factor : {256, 257}) {
    for (const std::string type : {"uint16", "int32", "float32"}) {
      const Rows rows = make_ramp_rows([&](double level) { return darken(level) * factor; });
      EXPECT_EQ(get_rows(decode_colours(type, rows)), make_ramp_rows(darken)) << factor << type;
    }
  }
  EXPECT_EQ(decode_colours("uint16", {{0, 0, 0, 256, 512, 768}}).colour_encoding.full_scale, 1023);
}

TEST(AttributeNames, OfCloudCompareAndOusterAreBound) {
  for (const std::string names : {"scalar_R scalar_G scalar_B", "color_r color_g color_b"}) {
    const Cloud cloud =
        decode(encode_cloud(FileFormat::kPlyLittle, "float32 x y z reflectivity, uint8 " + names,
                            {{1, 2, 3, 7, 10, 20, 30}}));
    EXPECT_EQ(get_rows(cloud), (Rows{{1, 2, 3, 10, 20, 30}})) << names;
    EXPECT_THAT(cloud.reflectance, ElementsAre(7));
  }
}

TEST(ColourRange, IsNotWidenedIfOneValueIsNoMultiple) {
  for (const std::size_t index : {0, 100, 254}) {
    Rows rows = make_ramp_rows([](double level) { return std::floor(level / 16) * 257; });
    rows[index][5] = 1;
    EXPECT_EQ(decode_colours("uint16", rows).colour_encoding.full_scale, 4095) << index;
  }
}

TEST(ColourRange, IsTheNextRangeIfManyIntegersExceedIt) {
  const Rows dark = make_ramp_rows([](double level) { return level + 60; });
  EXPECT_EQ(decode_colours("uint16", dark).colour_encoding.full_scale, 1023);
  DecodeOptions options;
  options.reference_colour = ColourEncoding{};
  EXPECT_EQ(decode_colours("uint16", dark, options).colour_encoding.full_scale, 255);
  const Rows overshoot = make_ramp_rows([](double level) { return std::round(level * 1.3) - 20; });
  EXPECT_EQ(decode_colours("int16", overshoot).colour_encoding.full_scale, 255);
}

TEST(ColourRange, OfTheReferenceToleratesMoreOutliers) {
  Rows rows = make_ramp_rows();
  for (int i = 0; i < 24; ++i) rows[i][3] = 700;
  const Rows ten_bit = make_ramp_rows([](double level) { return level * 4; });
  DecodeOptions options;
  for (const int type_bits : {8, 32}) {
    options.reference_colour = {false, type_bits, 255};
    const Cloud cloud = decode_colours("int32", rows, options);
    EXPECT_EQ(cloud.colour_encoding.full_scale, 255);
    EXPECT_THAT(get_finding_kinds(cloud), ElementsAre("colour_clamped"));
    EXPECT_EQ(get_rows(decode_colours("int32", ten_bit, options)), make_ramp_rows());
  }
}

TEST(ColourRange, IsSetByTheBitDepth) {
  const Rows dark = {{0, 0, 0, 160, 32, 0}};
  DecodeOptions options;
  options.colour_bits = 12;
  EXPECT_EQ(get_rows(decode_colours("uint16", dark, options)), (Rows{{0, 0, 0, 10, 2, 0}}));
  EXPECT_EQ(get_rows(decode_colours("uint8", dark, options)), dark);
  EXPECT_EQ(get_rows(decode_colours("float32", {{0, 0, 0, 1, 0.2, 0}}, options)),
            (Rows{{0, 0, 0, 255, 51, 0}}));
  options.colour_bits = 7;
  EXPECT_THROW(decode_colours("uint16", dark, options), InputError);
}

TEST(ColourRange, IgnoredColourNeverFails) {
  DecodeOptions options;
  options.ignore_colour = true;
  for (const char* fields :
       {"float32 x y z, uint8 r g b", "float32 x y z r g b", "float32 x y z red blue rgb"}) {
    const Cloud cloud =
        decode(encode_cloud(FileFormat::kPlyText, fields, {{1, 2, 3, 300, NAN, -1}}), options);
    EXPECT_EQ(get_rows(cloud), (Rows{{1, 2, 3}}));
  }
}

TEST(GaussianSplats, HaveColourButNoNormalsAndNoScore) {
  DecodeOptions options;
  options.keep_normals = true;
  const Rows rows(3, {1, 2, 3, 0, 0, 0, -5, 1, 5});
  for (const FileFormat format : kFileFormats) {
    const Cloud cloud =
        decode(encode_cloud(format, "float32 x y z nx ny nz f_dc_0 f_dc_1 f_dc_2", rows), options);
    EXPECT_EQ(get_rows(cloud), Rows(3, {1, 2, 3, 0, 199, 255}));
    EXPECT_THAT(cloud.normals, IsEmpty());
    EXPECT_THAT(cloud.no_score_reason, HasSubstr("Gaussian splats"));
  }
}

TEST(Reflectance, HasSeveralNamesAndFollowsItsPoints) {
  for (const std::string name : {"reflectance", "refc", "Intensity", "scalar_Intensity"}) {
    for (const FileFormat format : kFileFormats) {
      const std::string file = encode_cloud(format, "float32 x y z, uint16 " + name,
                                            {{1, 2, 3, 7}, {NAN, 0, 0, 8}, {4, 5, 6, 60000}});
      EXPECT_THAT(decode(file).reflectance, ElementsAre(7, 60000));
      DecodeOptions options;
      options.keep_reflectance = false;
      EXPECT_THAT(decode(file, options).reflectance, IsEmpty());
    }
  }
}

TEST(Reflectance, PeakDependsOnTypeAndValues) {
  const auto get_traits = [](const std::string& type, double value) {
    const Cloud cloud =
        decode(encode_cloud(FileFormat::kPlyLittle, "float32 x y z, " + type + " refc",
                            {{0, 0, 0, value}, {1, 1, 1, 0}}));
    return std::pair(cloud.reflectance_peak, cloud.has_integer_reflectance);
  };
  EXPECT_EQ(get_traits("uint8", 1), std::pair(65535.0, true));
  EXPECT_EQ(get_traits("float32", 0.99), std::pair(1.0, false));
  EXPECT_EQ(get_traits("float32", 200), std::pair(65535.0, true));
  EXPECT_EQ(get_traits("float32", 200.5), std::pair(65535.0, false));
}

TEST(Reflectance, ThatIsNotFiniteIsReported) {
  const Cloud cloud = decode(encode_cloud(FileFormat::kPcdBinary, "float32 x y z intensity",
                                          {{0, 0, 0, NAN}, {1, 1, 1, 0.5}}));
  EXPECT_THAT(cloud.reflectance, ElementsAre(0, 0.5));
  EXPECT_THAT(get_finding_kinds(cloud), ElementsAre("invalid_reflectance"));
}

TEST(Faces, AreReportedUnlessThereAreNone) {
  const auto make_mesh = [](int faces, const char* body) {
    return make_ply_header("ascii",
                           fmt::format("element vertex 1\nproperty int x\nproperty int y\nproperty "
                                       "int z\nelement face {}\nproperty list uchar int i\n",
                                       faces)) +
           body;
  };
  EXPECT_THAT(get_finding_kinds(decode(make_mesh(1, "1 2 3\n3 0 0 0\n"))),
              ElementsAre("faces_ignored"));
  EXPECT_THAT(decode(make_mesh(0, "1 2 3\n")).findings, IsEmpty());
}

TEST(MakeCloud, EqualsTheDecodedFileForAnyStride) {
  Rows rows = make_ramp_rows([](double level) { return level / 255; });
  for (auto& row : rows) {
    row[1] = 4'000'000 + row[0] / 3;
    row.insert(row.end(), {0, 1, 0, row[0] * 3});
  }
  rows[5][2] = NAN;
  DecodeOptions options;
  options.keep_normals = true;
  const Cloud expected = decode(
      encode_cloud(FileFormat::kPlyLittle, "float64 x y z r g b nx ny nz refc", rows), options);

  const std::ptrdiff_t height = 256, width = 10;
  // Row-major, column-major, and row-major in reverse.
  for (const auto& [row_step, column_step] : {std::pair(width, 1Z), {1, height}, {-width, 1}}) {
    std::vector<double> storage(height * width);
    double* const first = &storage[row_step < 0 ? (height - 1) * width : 0];
    for (std::ptrdiff_t i = 0; i < height * width; ++i)
      first[i / width * row_step + i % width * column_step] = rows[i / width][i % width];
    const auto make_view = [&](std::ptrdiff_t column) {
      return ArrayView{first + column * column_step, io::kFloat64, 8 * row_step, 8 * column_step};
    };
    const Cloud cloud = make_cloud({height, make_view(0), make_view(3), make_view(6), make_view(9)},
                                   options, get_workers());
    EXPECT_TRUE(cloud.points == expected.points);
    EXPECT_TRUE(cloud.normals == expected.normals);
    EXPECT_EQ(cloud.reflectance, expected.reflectance);
    EXPECT_EQ(cloud.origin, expected.origin);
    EXPECT_EQ(cloud.dropped, 1);
  }
}

TEST(MakeCloud, RejectsInvalidArrays) {
  const float value = 0;
  EXPECT_THROW(make_cloud({.point_count = 1}, {}, get_workers()), InputError);
  EXPECT_THROW(make_cloud({1, {&value, {ScalarType::kFloat, 16}}}, {}, get_workers()), InputError);
  EXPECT_THROW(make_cloud({100'000'001, {&value}}, {}, get_workers()), LimitError);
  EXPECT_THAT(make_cloud({}, {}, get_workers()).points, IsEmpty());
}

}  // namespace
}  // namespace pcqa::test
