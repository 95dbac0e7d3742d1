#include <draco/compression/attributes/linear_sequencer.h>
#include <draco/compression/attributes/sequential_attribute_decoders_controller.h>
#include <draco/compression/point_cloud/point_cloud_sequential_decoder.h>
#include <draco/core/varint_decoding.h>

#include <utility>

#include "core/io/draco/draco_decoders.h"

namespace pcqa::io {
namespace {

// The encoder's maximum symbol count. libdraco allocates 12 bytes for each declared symbol.
constexpr std::uint32_t kMaxDracoSymbols = 1 << 18;

// `buffer` is at the start of an attribute coded as integers. libdraco detects all other errors.
void check_entropy_table(draco::DecoderBuffer buffer) {
  std::int8_t prediction = 0, transform = 0;
  if (buffer.Decode(&prediction) && prediction != draco::PREDICTION_NONE) buffer.Decode(&transform);
  std::uint8_t is_compressed = 0, scheme = 0, symbol_bits = 0;
  if (!buffer.Decode(&is_compressed) || is_compressed == 0 || !buffer.Decode(&scheme)) return;
  if (scheme == draco::SYMBOL_CODING_RAW) buffer.Decode(&symbol_bits);
  std::uint32_t symbols = 0;
  if (draco::DecodeVarint(&symbols, &buffer) && symbols > kMaxDracoSymbols) {
    throw_error("the Draco data are damaged: an entropy table has {} symbols", symbols);
  }
}

// Where a table lies is known only once the attribute before it is decoded, so these three classes
// put the check inside libdraco's own steps.
class CheckedAttributeDecoder final : public draco::SequentialAttributeDecoder {
 public:
  using Points = std::vector<draco::PointIndex>;

  CheckedAttributeDecoder(std::unique_ptr<SequentialAttributeDecoder> inner, const Workers& workers)
      : inner_(std::move(inner)), workers_(workers) {}

  bool Init(draco::PointCloudDecoder* decoder, int id) override {
    return SequentialAttributeDecoder::Init(decoder, id) && inner_->Init(decoder, id);
  }
  bool DecodePortableAttribute(const Points& points, draco::DecoderBuffer* buffer) override {
    // Earlier bitstreams have another layout. There libdraco limits the table by the file size.
    if (buffer->bitstream_version() >= make_draco_version(2, 0)) check_entropy_table(*buffer);
    workers_.check_cancelled();
    return inner_->DecodePortableAttribute(points, buffer);
  }
  bool DecodeDataNeededByPortableTransform(const Points& points,
                                           draco::DecoderBuffer* buffer) override {
    return inner_->DecodeDataNeededByPortableTransform(points, buffer);
  }
  bool TransformAttributeToOriginalFormat(const Points& points) override {
    workers_.check_cancelled();
    return inner_->TransformAttributeToOriginalFormat(points);
  }

 private:
  const std::unique_ptr<SequentialAttributeDecoder> inner_;
  const Workers& workers_;
};

class CheckedDecodersController final : public draco::SequentialAttributeDecodersController {
 public:
  CheckedDecodersController(std::int32_t points, const Workers& workers)
      : SequentialAttributeDecodersController(std::make_unique<draco::LinearSequencer>(points)),
        workers_(workers) {}

 private:
  std::unique_ptr<draco::SequentialAttributeDecoder> CreateSequentialDecoder(
      std::uint8_t type) override {
    auto decoder = SequentialAttributeDecodersController::CreateSequentialDecoder(type);
    if (!decoder || type == draco::SEQUENTIAL_ATTRIBUTE_ENCODER_GENERIC) return decoder;
    return std::make_unique<CheckedAttributeDecoder>(std::move(decoder), workers_);
  }

  const Workers& workers_;
};

class CheckedSequentialDecoder final : public draco::PointCloudSequentialDecoder {
 public:
  explicit CheckedSequentialDecoder(const Workers& workers) : workers_(workers) {}

 private:
  bool CreateAttributesDecoder(std::int32_t id) override {
    return SetAttributesDecoder(
        id, std::make_unique<CheckedDecodersController>(point_cloud()->num_points(), workers_));
  }

  const Workers& workers_;
};

}  // namespace

DracoValues decode_draco_sequential(std::string_view file, const DracoHeader& header,
                                    const Workers& workers) {
  draco::DecoderBuffer buffer;
  buffer.Init(file.data(), file.size());
  const auto cloud = std::make_shared<draco::PointCloud>();
  expect_intact_draco(CheckedSequentialDecoder(workers).Decode({}, &buffer, cloud.get()).ok());

  DracoValues values{{}, cloud};
  for (int id = 0; const auto& [semantic, type, components] : header.attributes) {
    const draco::PointAttribute& attribute = *cloud->attribute(id++);
    const std::size_t stride = std::size_t{components} * type.bytes;
    expect_intact_draco(attribute.is_mapping_identity() && attribute.buffer() != nullptr &&
                        attribute.buffer()->data_size() >= header.points * stride);
    const auto* first = reinterpret_cast<const char*>(attribute.buffer()->data());
    for (std::size_t i = 0; i < components; ++i) {
      values.components.push_back(
          {first + i * type.bytes, static_cast<std::ptrdiff_t>(stride), type});
    }
  }
  return values;
}

}  // namespace pcqa::io
