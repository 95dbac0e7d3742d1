#include <draco/compression/attributes/point_d_vector.h>
#include <draco/compression/decode.h>
#include <draco/compression/encode.h>
#include <draco/compression/point_cloud/algorithms/dynamic_integer_points_kd_tree_decoder.h>
#include <draco/compression/point_cloud/algorithms/dynamic_integer_points_kd_tree_encoder.h>
#include <draco/compression/point_cloud/algorithms/float_points_tree_encoder.h>
#include <draco/point_cloud/point_cloud_builder.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <ranges>

#include "core/base/error.h"
#include "core/io/draco/draco_decoders.h"
#include "core/io/draco/integer_tree.h"
#include "tests/unit/io/cloud_files.h"
#include "tests/unit/support/data.h"

namespace pcqa::test {
namespace {

using namespace std::string_literals;
using Attribute = draco::GeometryAttribute;

Rows make_draco_rows(std::size_t count) {
  std::minstd_rand random;
  Rows rows(count);
  for (auto& row : rows) {
    for (int axis = 0; axis < 3; ++axis) row.push_back(random() % 2000 - 1000.0);
    for (int channel = 0; channel < 3; ++channel) row.push_back(random() % 256);
  }
  return rows;
}

TEST(Draco, IsReadWithEitherMethodAndWithMetadata) {
  Rows rows = make_draco_rows(300);
  std::ranges::sort(rows);
  for (const auto kind : {DracoKind::kKdTree, DracoKind::kSequential, DracoKind::kWithMetadata}) {
    for (const std::string& file :
         {encode_draco(rows, kind), compress_gzip(encode_draco(rows, kind))}) {
      Rows read = get_rows(decode(file, {}, 7));
      std::ranges::sort(read);
      EXPECT_EQ(read, rows) << static_cast<int>(kind);
    }
  }
}

// Its signed attribute comes before its floats, though the tree stores their ranges the other way.
std::unique_ptr<draco::PointCloud> make_mixed_type_cloud() {
  const Rows rows = make_draco_rows(500);
  draco::PointCloudBuilder builder;
  builder.Start(rows.size());
  const auto add = [&]<typename T>(Attribute::Type semantic, draco::DataType type, T scale,
                                   int from) {
    const int id = builder.AddAttribute(semantic, 3, type);
    for (std::uint32_t i = 0; i < rows.size(); ++i) {
      std::array<T, 3> values;
      for (int c = 0; c < 3; ++c) values[c] = static_cast<T>(rows[i][from + c] * scale);
      builder.SetAttributeValueForPoint(id, draco::PointIndex(i), values.data());
    }
  };
  add(Attribute::GENERIC, draco::DT_INT16, std::int16_t{3}, 0);
  add(Attribute::NORMAL, draco::DT_FLOAT32, 0.001F, 0);
  add(Attribute::POSITION, draco::DT_FLOAT32, 0.37F, 0);
  add(Attribute::COLOR, draco::DT_UINT8, std::uint8_t{1}, 3);
  return builder.Finalize(false);
}

void expect_libdraco_values(std::string_view file) {
  draco::DecoderBuffer buffer;
  buffer.Init(file.data(), file.size());
  const auto expected = draco::Decoder().DecodePointCloudFromBuffer(&buffer).value();
  DecodeOptions options;
  options.keep_normals = true;
  const Cloud cloud = decode(file, options);
  ASSERT_EQ(cloud.points.size(), expected->num_points());
  for (std::uint32_t i = 0; i < cloud.points.size(); ++i) {
    Point point{};
    Normal normal{};
    const draco::PointIndex index(i);
    expected->GetNamedAttribute(Attribute::POSITION)->GetMappedValue(index, &point);
    expected->GetNamedAttribute(Attribute::COLOR)->GetMappedValue(index, &point.colour);
    expected->GetNamedAttribute(Attribute::NORMAL)->GetMappedValue(index, &normal);
    ASSERT_EQ(cloud.points[i], point);
    ASSERT_EQ(cloud.normals[i], normal);
  }
}

TEST(Draco, GivesLibdracosValuesAtEverySpeed) {
  const auto cloud = make_mixed_type_cloud();
  // The fastest is the sequential method.
  for (int speed = 0; speed <= 10; ++speed) {
    SCOPED_TRACE(speed);
    draco::Encoder encoder;
    encoder.SetSpeedOptions(speed, speed);
    encoder.SetAttributeQuantization(Attribute::POSITION, 14);
    encoder.SetAttributeQuantization(Attribute::NORMAL, 8);
    draco::EncoderBuffer file;
    ASSERT_TRUE(encoder.EncodePointCloudToBuffer(*cloud, &file).ok());
    expect_libdraco_values({file.data(), file.size()});
  }
}

template <int kLevel>
void expect_libdraco_tree_rows(std::size_t component_count, std::uint32_t value_bits) {
  SCOPED_TRACE(fmt::format("level {}, {} x {} bits", kLevel, component_count, value_bits));
  constexpr std::uint32_t kPointCount = 700;
  std::mt19937_64 random(value_bits);
  draco::PointDVector<std::uint32_t> points(kPointCount, component_count);
  for (std::uint32_t i = 0; i < kPointCount; ++i) {
    // A seventh of the points are duplicates, and another seventh are clustered.
    const std::uint64_t limit = std::uint64_t{1}
                                << (i % 7 < 2 ? i % 7 * value_bits / 2 : value_bits);
    for (std::size_t c = 0; c < component_count; ++c) points[i][c] = random() % limit;
  }
  draco::EncoderBuffer encoded;
  draco::DynamicIntegerPointsKdTreeEncoder<kLevel>(component_count)
      .EncodePoints(points.begin(), points.end(), value_bits, &encoded);

  draco::DecoderBuffer buffer;
  buffer.Init(encoded.data(), encoded.size(), io::make_draco_version(2, 3));
  std::vector<std::vector<std::uint32_t>> expected;
  ASSERT_TRUE(draco::DynamicIntegerPointsKdTreeDecoder<kLevel>(component_count)
                  .DecodePoints(&buffer, std::back_inserter(expected)));
  // The value's bits and the point count precede the streams.
  buffer.Init(encoded.data() + 8, encoded.size() - 8);
  std::vector<std::uint32_t> rows(kPointCount * component_count);
  io::decode_draco_integer_tree(buffer, {kLevel, value_bits, kPointCount, component_count}, rows,
                                get_workers());
  EXPECT_TRUE(std::ranges::equal(rows, expected | std::views::join));
  EXPECT_EQ(buffer.remaining_size(), 0);
}

TEST(Draco, IntegerTreeGivesLibdracosRows) {
  for (const std::size_t component_count : {1, 3, 8, 9, 16}) {
    for (const std::uint32_t value_bits : {0, 1, 5, 17, 32}) {
      expect_libdraco_tree_rows<0>(component_count, value_bits);
      expect_libdraco_tree_rows<2>(component_count, value_bits);
      expect_libdraco_tree_rows<4>(component_count, value_bits);
      expect_libdraco_tree_rows<6>(component_count, value_bits);
    }
  }
  expect_libdraco_tree_rows<4>(io::kMaxDracoComponents, 11);
}

std::string encode_draco_with_count(std::uint32_t points, DracoKind kind) {
  std::string file = encode_draco(make_draco_rows(3), kind);
  std::memcpy(&file[11], &points, sizeof(points));
  return file;
}

TEST(Draco, RejectsAnInconsistentPointCount) {
  using testing::HasSubstr;
  EXPECT_EQ(get_decode_error(encode_draco_with_count(4, DracoKind::kKdTree)),
            "the file declares 4 points, but its Draco data hold 3");
  EXPECT_THAT(get_decode_error(encode_draco_with_count(90'000'000, DracoKind::kSequential)),
              HasSubstr("far more than"));
  EXPECT_THAT(get_decode_error(encode_draco_with_count(4'000'000'000, DracoKind::kSequential)),
              HasSubstr("limit: the file declares 4000000000 points"));
}

// Bitstream 2.2 with one float position attribute, which libdraco can no longer write.
std::string encode_legacy_float_tree(const Rows& rows) {
  std::vector<draco::Point3f> points;
  for (const auto& row : rows) points.emplace_back(row[0] * 0.37F, row[1] * 0.37F, row[2] * 0.37F);
  draco::FloatPointsTreeEncoder encoder(draco::KDTREE, 12, 6);
  encoder.EncodePointCloud(points.begin(), points.end());
  const auto count = static_cast<std::uint32_t>(rows.size());
  const std::string count_bytes(reinterpret_cast<const char*>(&count), sizeof(count));
  return "DRACO\2\2\0\1\0\0"s + count_bytes + "\1\1\0\x09\3\0\0"s + "\0\6"s + count_bytes +
         std::string(encoder.buffer()->data(), encoder.buffer()->size());
}

// Bitstream 1.2 with uncompressed float positions.
std::string encode_legacy_sequential(std::span<const float> coordinates) {
  const auto count = static_cast<std::uint32_t>(coordinates.size() / 3);
  return "DRACO\1\2\0\0\0\0"s + std::string(reinterpret_cast<const char*>(&count), sizeof(count)) +
         "\1\1\0\0\0\0\x09\3\0\0\0\0"s +
         std::string(reinterpret_cast<const char*>(coordinates.data()), coordinates.size_bytes());
}

TEST(Draco, EarlierBitstreamsGiveLibdracosValues) {
  const std::array<float, 6> coordinates = {1, 2, 3, 4.5, 5, 6};
  for (const std::string& file :
       {encode_legacy_float_tree(make_draco_rows(300)), encode_legacy_sequential(coordinates)}) {
    draco::DecoderBuffer buffer;
    buffer.Init(file.data(), file.size());
    const auto expected = draco::Decoder().DecodePointCloudFromBuffer(&buffer);
    ASSERT_TRUE(expected.ok());
    const Cloud cloud = decode(file);
    ASSERT_EQ(cloud.points.size(), expected.value()->num_points());
    for (std::uint32_t i = 0; i < cloud.points.size(); ++i) {
      Point point{};
      expected.value()
          ->GetNamedAttribute(Attribute::POSITION)
          ->GetMappedValue(draco::PointIndex(i), &point);
      ASSERT_EQ(cloud.points[i], point);
    }
  }
}

TEST(Draco, MemoryEstimateIsNearTheSizeOfValuesAndPoints) {
  // The header declares 8.6 million points of 3 coordinates and 4 channels.
  constexpr std::uint64_t kPoints = 8'600'000;
  constexpr std::uint64_t kUsedBytes = kPoints * (7 * sizeof(std::uint32_t) + sizeof(Point));
  DecodeOptions options;
  options.origin = Origin{};
  std::uint64_t announced_bytes = 0;
  options.on_header = [&](const CloudHeader& header) { announced_bytes = header.decode_bytes; };
  EXPECT_NE(get_decode_error(encode_draco_with_count(kPoints, DracoKind::kKdTree), options), "");
  EXPECT_GT(announced_bytes, kUsedBytes);
  EXPECT_LT(announced_bytes, 1.1 * kUsedBytes);
}

TEST(Draco, ACountOfZeroGivesNoPoints) {
  EXPECT_TRUE(decode(encode_draco_with_count(0, DracoKind::kSequential)).points.empty());
}

TEST(Draco, AnEntropyTableBeyondTheReservationIsRefused) {
  const std::string one_point = "DRACO\2\3\0\0\0\0"s + "\1\0\0\0"s;
  const std::string int32_positions = "\1\1\0\5\3\0\0\1"s;
  for (const std::string& prediction : {"\xfe"s, "\0\1"s}) {
    for (const std::string& scheme : {"\1\0"s, "\1\1\x12"s}) {
      std::string file = one_point + int32_positions;
      file.append(prediction).append(scheme).append("\x80\x80\x80\1").append(40'000, '\xff');
      EXPECT_EQ(get_decode_error(file),
                "the Draco data are damaged: an entropy table has 2097152 symbols");
    }
  }
}

TEST(Draco, IsCancelledDuringDecompression) {
  WorkerPool pool(1);
  const Workers cancelled(pool, [] { return true; });
  for (const auto kind : {DracoKind::kKdTree, DracoKind::kSequential}) {
    std::string file = encode_draco(make_draco_rows(20'000), kind);
    file.pop_back();  // A decoder that ran to the end would refuse it.
    const io::DracoHeader header = io::read_draco_header(file);
    const auto method = header.is_kd_tree ? io::decode_draco_kd_tree : io::decode_draco_sequential;
    EXPECT_THROW(method(file, header, get_workers()), InputError);
    EXPECT_THROW(method(file, header, cancelled), Cancelled);
  }
}

}  // namespace
}  // namespace pcqa::test
