#include <algorithm>
#include <string>

#include "core/io/errors.h"
#include "core/io/records/body_validator.h"
#include "core/io/records/record_reader.h"

namespace pcqa::io {
namespace {

class BinaryRecordReader {
 public:
  BinaryRecordReader(ByteReader& reader, RowSink& sink, const Workers& workers)
      : reader_(reader), sink_(sink), workers_(workers) {}

  void skip_element(const Element& element) {
    if (element.has_lists()) {
      for (std::uint64_t row = 0; row < element.rows; ++row)
        read_variable_row(element, row, nullptr);
    } else if (const std::size_t stride = element.get_fixed_bytes(); stride > 0) {
      for (std::uint64_t row = 0; row < element.rows; ++row) {
        if (!reader_.skip(stride)) element.throw_truncated(row);
      }
    }
  }

  void read_points(const Element& points, BodyValidator& validator) {
    const std::size_t stride = points.get_fixed_bytes();
    const bool has_lists = points.has_lists();
    for (std::uint64_t row = 0; row < points.rows;) {
      const std::string_view rows =
          has_lists ? copy_rows_without_lists(points, row) : take_fixed_rows(points, row, stride);
      validator.inspect_rows(rows, row);
      store_columns(get_record_columns(rows.data(), points.properties), row, rows.size() / stride,
                    sink_, workers_);
      row += rows.size() / stride;
    }
  }

 private:
  static constexpr std::size_t kCopiedBytes = 64UZ << 10;

  std::string_view take_fixed_rows(const Element& points, std::uint64_t row, std::size_t stride) {
    const std::string_view bytes = reader_.peek(stride);
    const std::size_t rows = std::min<std::uint64_t>(bytes.size() / stride, points.rows - row);
    if (rows == 0) points.throw_truncated(row);
    reader_.consume(rows * stride);
    return bytes.substr(0, rows * stride);
  }

  std::string_view copy_rows_without_lists(const Element& points, std::uint64_t row) {
    copied_.clear();
    while (row < points.rows && copied_.size() < kCopiedBytes)
      read_variable_row(points, row++, &copied_);
    return copied_;
  }

  // Reads one row. Its lists are skipped, and the rest is appended to `fixed`, if given.
  void read_variable_row(const Element& element, std::uint64_t row, std::string* fixed) {
    for (const Property& property : element.properties) {
      const std::size_t size = property.list_length.value_or(property.type).bytes;
      const std::string_view bytes = reader_.peek(size);
      if (bytes.size() < size) element.throw_truncated(row);
      reader_.consume(size);
      if (property.list_length) {
        const double length =
            StridedScalars{bytes.data(), 0, *property.list_length, property.order}.read_one(0);
        if (!is_list_length(length)) {
          throw_error("{} row {}: a list has the length {}", quote_text(element.name), row + 1,
                      length);
        }
        if (!reader_.skip(static_cast<std::uint64_t>(length) * property.type.bytes)) {
          element.throw_truncated(row);
        }
      } else if (fixed != nullptr) {
        fixed->append(bytes.data(), size);
      }
    }
  }

  ByteReader& reader_;
  RowSink& sink_;
  const Workers& workers_;
  std::string copied_;
};

}  // namespace

std::optional<Finding> read_binary_body(const ReaderContext& context, const RecordLayout& layout,
                                        RowSink& sink) {
  BinaryRecordReader body(context.reader, sink, context.workers);
  BodyValidator validator(layout.points);
  for (const Element& element : layout.before) body.skip_element(element);
  body.read_points(layout.points, validator);
  // LAS has one byte order, and its scaled integers may have any magnitude.
  if (!layout.traits.scaling) validator.check_byte_order();
  for (const Element& element : layout.after) body.skip_element(element);
  if (layout.has_trailer) context.reader.skip_to_end();
  return validator.check_surplus(context.reader);
}

}  // namespace pcqa::io
