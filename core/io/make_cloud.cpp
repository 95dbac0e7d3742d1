#include "core/io/make_cloud.h"

#include <initializer_list>
#include <vector>

#include "core/io/attributes/cloud_builder.h"
#include "core/io/errors.h"

namespace pcqa {
namespace {

class ArrayReader final : public io::FormatReader {
 public:
  explicit ArrayReader(const CloudArrays& arrays) : row_count_(arrays.point_count) {
    add_array("positions", arrays.positions, {"x", "y", "z"});
    if (arrays.colours) add_array("colours", *arrays.colours, {"red", "green", "blue"});
    if (arrays.normals) add_array("normals", *arrays.normals, {"nx", "ny", "nz"});
    if (arrays.reflectance) add_array("reflectance", *arrays.reflectance, {"reflectance"});
  }

  std::string get_description() const override { return "arrays"; }
  std::uint64_t get_row_count() const override { return row_count_; }
  std::span<io::Property> get_properties() override { return properties_; }

  void read_rows(io::RowSink& sink, const Workers& workers) override {
    io::BinaryColumns columns{};
    for (std::size_t i = 0; i < properties_.size(); ++i)
      columns[properties_[i].column] = values_[i];
    io::store_columns(columns, 0, row_count_, sink, workers);
  }

 private:
  void add_array(std::string_view array_name, const ArrayView& array,
                 std::initializer_list<const char*> column_names) {
    if (!array.type.is_valid()) {
      io::throw_error("the {} array has the unsupported type {}", array_name,
                      array.type.get_name());
    }
    if (array.data == nullptr && row_count_ > 0)
      io::throw_error("the {} array is null", array_name);
    const auto* const data = static_cast<const char*>(array.data);
    for (std::ptrdiff_t column = 0; const char* name : column_names) {
      properties_.push_back({.name = name, .type = array.type});
      values_.push_back({row_count_ > 0 ? data + column++ * array.column_stride : nullptr,
                         array.row_stride, array.type, array.byte_order});
    }
  }

  const std::size_t row_count_;
  std::vector<io::Property> properties_;
  std::vector<io::StridedScalars> values_;  // One for each property.
};

}  // namespace

Cloud make_cloud(const CloudArrays& arrays, const DecodeOptions& options, const Workers& workers) {
  if (arrays.point_count > options.limits.max_points) {
    io::throw_error<LimitError>("the arrays have {} points, which is over the limit of {}",
                                arrays.point_count, options.limits.max_points);
  }
  ArrayReader reader(arrays);
  io::MemoryAnnouncer announcer(options);
  return io::build_cloud(reader, options, announcer, workers).cloud;
}

}  // namespace pcqa
