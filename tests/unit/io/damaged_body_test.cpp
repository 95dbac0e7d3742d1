#include <fmt/core.h>
#include <gmock/gmock.h>

#include <random>

#include "tests/unit/io/cloud_files.h"
#include "tests/unit/support/data.h"

namespace pcqa::test {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

constexpr const char* kByteColourFields = "float32 x y z, uint8 r g b";

// Voxel coordinates for a `step` of 1.
Rows make_scan_rows(double step) {
  std::mt19937 random(3);
  Rows rows(2000);
  for (auto& row : rows) {
    for (int axis = 0; axis < 3; ++axis) row.push_back(random() % 1024 * step);
    for (int channel = 0; channel < 3; ++channel) row.push_back(random() % 256);
  }
  return rows;
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

TEST(DamagedBody, RowsLongerThanDeclared) {
  for (const double step : {1.0, 0.0137}) {
    const Rows rows = make_scan_rows(step);
    const std::string wide_colour =
        encode_cloud(FileFormat::kPlyLittle, "float32 x y z, float32 r g b", rows);
    std::string file = wide_colour;
    for (const std::string name : {"r", "g", "b"})
      file = replace_all(file, fmt::format("float32 {}", name), fmt::format("uint8 {}", name));
    EXPECT_THAT(get_decode_error(file), HasSubstr("probably have 24 bytes"));
    const std::string doubles = encode_cloud(FileFormat::kPlyLittle, "float64 x y z", rows);
    EXPECT_THAT(get_decode_error(replace_all(doubles, "float64", "float32")),
                HasSubstr("does not match the header"));
  }
}

TEST(DamagedBody, LongerIntegerRowsWithAFinalNewline) {
  const std::string file =
      encode_cloud(FileFormat::kPlyLittle, "int32 x y z, uint16 r g b", make_scan_rows(1));
  EXPECT_THAT(get_decode_error(replace_all(file, "uint16", "uint8") + "\n"),
              HasSubstr("6001 surplus bytes"));
}

TEST(DamagedBody, TrailingTextIsNotARow) {
  const std::string file =
      encode_cloud(FileFormat::kPlyLittle, kByteColourFields, make_scan_rows(1));
  for (const std::size_t size : {15, 2000, 4001}) {
    EXPECT_THAT(get_finding_kinds(decode(file + "#" + std::string(size - 2, 'a') + "\n")),
                testing::ElementsAre("trailing_bytes"));
  }
}

TEST(DamagedBody, MoreRowsThanDeclared) {
  const std::string file =
      encode_cloud(FileFormat::kPcdBinary, kByteColourFields, make_scan_rows(1));
  EXPECT_THAT(get_decode_error(replace_all(file, " 2000\n", " 1990\n")),
              HasSubstr("probably has 2000 rows"));
}

TEST(DamagedBody, TheOtherByteOrder) {
  for (const auto& [fields, step] : {std::pair("float32 x y z", 1.0),
                                     {"float32 x y z", 0.0137},
                                     {"float64 x y z", 1.0},
                                     {"float64 x y z", 0.0137},
                                     {"int32 x y z", 1.0}}) {
    const std::string file = encode_cloud(FileFormat::kPlyBig, fields, make_scan_rows(step));
    EXPECT_THAT(get_decode_error(replace_all(file, "_big_", "_little_")),
                HasSubstr("other byte order"))
        << fields;
  }
}

TEST(DamagedBody, LfTranslatedToCrlf) {
  const std::string file =
      encode_cloud(FileFormat::kPlyLittle, kByteColourFields, make_scan_rows(1));
  EXPECT_THAT(get_decode_error(replace_all(file, "\n", "\r\n")), HasSubstr("text mode"));
  // One LF near the end misaligns too few rows to show in the coordinates.
  Rows rows(2000, {1, 2, 3, 4, 5, 0});
  rows[1998][3] = '\n';
  EXPECT_THAT(get_decode_error(replace_all(
                  encode_cloud(FileFormat::kPlyLittle, kByteColourFields, rows), "\n", "\r\n")),
              HasSubstr("text mode"));
}

TEST(DamagedBody, PaddingAndExtremeScalesAreAccepted) {
  for (const double step : {1.0, 1.37e30, 1.37e-30}) {
    const std::string file =
        encode_cloud(FileFormat::kPcdBinary, kByteColourFields, make_scan_rows(step));
    for (const std::string& padding : {""s, std::string(3900, '\0'), std::string(30, '\xff')}) {
      EXPECT_THAT(decode(file + padding).findings, testing::IsEmpty()) << step;
    }
  }
  const std::string file =
      encode_cloud(FileFormat::kPlyLittle, kByteColourFields, make_scan_rows(1));
  EXPECT_THAT(decode(file + "\r\n").findings, testing::IsEmpty());
  EXPECT_THAT(get_finding_kinds(decode(file + "end of file")),
              testing::ElementsAre("trailing_bytes"));
}

}  // namespace
}  // namespace pcqa::test
