#include "core/io/npy/npy_reader.h"

#include <algorithm>
#include <utility>

#include "core/io/attributes/column_inference.h"
#include "core/io/errors.h"
#include "core/io/npy/npy_header.h"
#include "core/io/records/body_validator.h"
#include "core/io/records/record_reader.h"
#include "core/io/stream/array_growth.h"

namespace pcqa::io {
namespace {

std::string format_shape(std::span<const std::uint64_t> shape) {
  std::string text;
  for (const std::uint64_t size : shape.first(std::min<std::size_t>(shape.size(), 8)))
    text += fmt::format("{}{}", text.empty() ? "" : ", ", size);
  return "(" + text + ")";
}

// The number of points: the product of `dimensions`, of which an organised cloud has several.
std::uint64_t multiply_dimensions(std::span<const std::uint64_t> dimensions) {
  std::uint64_t product = 1;
  for (const std::uint64_t size : dimensions) {
    if (__builtin_mul_overflow(product, size, &product))
      throw_error<LimitError>("the shape {} is over any limit", format_shape(dimensions));
  }
  return product;
}

// A matrix in Fortran order. Its rows are complete only at its end, so it is held in memory.
class ColumnMajorReader final : public FormatReader {
 public:
  ColumnMajorReader(const ReaderContext& context, RecordLayout layout)
      : reader_(context.reader), layout_(std::move(layout)) {
    check_layout_limits(layout_, context.options.limits);
  }

  std::string get_description() const override { return layout_.format; }
  std::uint64_t get_row_count() const override { return layout_.points.rows; }
  std::span<Property> get_properties() override { return layout_.points.properties; }
  std::vector<Finding> get_findings() const override { return findings_; }
  std::uint64_t estimate_memory_bytes() const override {
    return estimate_growth_peak_bytes(get_body_bytes());
  }

  void read_rows(RowSink& sink, const Workers& workers) override {
    const Element& points = layout_.points;
    const LargeArray<char> body = read_into_array(reader_, get_body_bytes());
    if (body.size() < get_body_bytes()) {
      throw_error("the file is truncated: it ends after {} of the array's {} bytes", body.size(),
                  get_body_bytes());
    }
    if (auto finding = BodyValidator(points).check_surplus(reader_))
      findings_.push_back(std::move(*finding));
    BinaryColumns columns{};
    for (const char* first = body.data(); const Property& property : points.properties) {
      columns[property.column] = {first, property.type.bytes, property.type, property.order};
      first += points.rows * property.type.bytes;
    }
    store_columns(columns, 0, points.rows, sink, workers);
  }

 private:
  std::uint64_t get_body_bytes() const {
    return layout_.points.rows * layout_.points.get_fixed_bytes();
  }

  ByteReader& reader_;
  RecordLayout layout_;
  std::vector<Finding> findings_;
};

}  // namespace

bool has_npy_signature(ByteReader& reader) { return reader.starts_with(kNpyMagic); }

std::unique_ptr<FormatReader> open_npy_reader(const ReaderContext& context) {
  NpyHeader header = read_npy_header(context.reader, context.options.limits);
  const std::span<const std::uint64_t> shape = header.shape;
  RecordLayout layout;
  layout.format = header.is_structured ? "NumPy, structured" : "NumPy";
  if (header.is_structured) {
    layout.points = {"point", multiply_dimensions(shape), std::move(header.fields)};
    return open_record_reader(context, std::move(layout));
  }

  if (shape.size() < 2 || !std::ranges::contains(std::array{3U, 4U, 6U, 9U}, shape.back())) {
    throw_error(
        "the NumPy array has the shape {}, but a cloud is N x 3, 4, 6 or 9, or a structured "
        "array{}",
        format_shape(shape),
        shape.size() == 2 && shape[0] <= 9 && shape[1] > shape[0] ? "; transpose it" : "");
  }
  layout.points = {"point", multiply_dimensions(shape.first(shape.size() - 1)), {}};
  for (std::string& name : infer_column_names(shape.back(), /*has_count_line=*/false))
    layout.points.properties.emplace_back(header.fields.front()).name = std::move(name);
  if (header.is_fortran_order)
    return std::make_unique<ColumnMajorReader>(context, std::move(layout));
  return open_record_reader(context, std::move(layout));
}

}  // namespace pcqa::io
