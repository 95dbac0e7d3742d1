#include "python/bindings/cloud_input.h"

#include <nanobind/stl/string.h>

#include <filesystem>
#include <tuple>
#include <utility>

#include "core/base/error.h"
#include "core/cloud/rank_lookup.h"
#include "core/io/sources.h"
#include "python/bindings/conversions.h"
#include "python/bindings/shared_resources.h"

namespace pcqa::python {
namespace {

// An N x 3 array whose row `i` is `get_row(i)`.
template <typename T, typename GetRow>
nb::object make_table(std::size_t row_count, const GetRow& get_row) {
  LargeArray<T> values(3 * row_count);
  for (std::size_t i = 0; i < row_count; ++i) std::ranges::copy(get_row(i), &values[3 * i]);
  return to_numpy(std::move(values), {row_count, 3});
}

// The keyword arguments of pcqa.PointCloud.
nb::dict decode_to_arrays(const CloudInput& input) {
  Cloud cloud;
  run_on_pool(0, [&](const Workers& workers) {
    DecodeOptions options;
    options.keep_normals = true;
    cloud = call_with_name(input.name(), [&] { return input.decode(options, workers); });
  });
  const std::size_t count = cloud.points.size();
  nb::dict arrays;
  arrays["positions"] =
      cloud.origin == Origin{}
          ? make_table<float>(count, [&](std::size_t i) { return get_position(cloud.points[i]); })
          : make_table<double>(count, [&](std::size_t i) { return get_file_position(cloud, i); });
  if (cloud.has_colour) {
    arrays["colours"] = make_table<std::uint8_t>(count, [&](std::size_t i) {
      const Colour colour = cloud.points[i].colour;
      return std::array{colour.r, colour.g, colour.b};
    });
  }
  if (!cloud.normals.empty()) {
    arrays["normals"] = make_table<float>(count, [&](std::size_t i) { return cloud.normals[i]; });
  }
  if (!cloud.reflectance.empty()) {
    nb::object reflectance = to_numpy(std::move(cloud.reflectance), {count});
    // The type decides the peak of its PSNR.
    arrays["reflectance"] =
        cloud.has_integer_reflectance ? reflectance.attr("astype")("int64") : reflectance;
  }
  return arrays;
}

}  // namespace

CloudInput CloudInput::from_path(std::string name, const nb::bytes& path) {
  CloudInput input;
  input.name_ = std::move(name);
  input.path_.emplace(path.c_str(), path.size());
  return input;
}

CloudInput CloudInput::from_bytes(std::string name, const nb::bytes& contents, std::string format,
                                  int colour_bits) {
  CloudInput input;
  input.name_ = std::move(name);
  input.format_ = std::move(format);
  input.colour_bits_ = colour_bits;
  const Py_buffer& buffer = input.borrow_buffer(contents);
  input.contents_ = {static_cast<const char*>(buffer.buf), static_cast<std::size_t>(buffer.len)};
  return input;
}

CloudInput CloudInput::from_arrays(std::string name, const nb::dict& arrays, int colour_bits) {
  CloudInput input;
  input.name_ = std::move(name);
  input.colour_bits_ = colour_bits;
  const std::size_t count = nb::len(nb::object(arrays["positions"]));
  const auto borrow = [&](const char* key) {
    return input.borrow_array(arrays, key, static_cast<Py_ssize_t>(count));
  };
  input.arrays_ = {count, borrow("positions").value(), borrow("colours"), borrow("normals"),
                   borrow("reflectance")};
  return input;
}

const Py_buffer& CloudInput::borrow_buffer(nb::handle object) {
  auto buffer = std::make_unique<Py_buffer>();
  if (PyObject_GetBuffer(object.ptr(), buffer.get(), PyBUF_STRIDES) != 0) throw nb::python_error();
  return *buffers_.emplace_back(buffer.release(), [](Py_buffer* borrowed) {
    PyBuffer_Release(borrowed);
    delete borrowed;
  });
}

std::optional<ArrayView> CloudInput::borrow_array(const nb::dict& arrays, const char* key,
                                                  Py_ssize_t row_count) {
  if (!arrays.contains(key)) return std::nullopt;
  const nb::object array = arrays[key];
  const Py_buffer& buffer = borrow_buffer(array);
  const auto type = nb::cast<std::string>(array.attr("dtype").attr("str"));  // Such as "<f4".
  const Py_ssize_t column_count = std::string_view(key) == "reflectance" ? 1 : 3;
  if (buffer.ndim != 2 || buffer.shape[0] != row_count || buffer.shape[1] != column_count ||
      !std::string_view("fiu").contains(type[1])) {
    throw InputError(std::string(key) + " changed its shape or type after the PointCloud was made");
  }
  using io::ScalarType;
  const auto kind = type[1] == 'f'   ? ScalarType::kFloat
                    : type[1] == 'i' ? ScalarType::kSigned
                                     : ScalarType::kUnsigned;
  return ArrayView{buffer.buf,
                   {kind, static_cast<std::uint8_t>(buffer.itemsize)},
                   buffer.strides[0],
                   buffer.strides[1],
                   type[0] == '>' ? std::endian::big : std::endian::little};
}

bool CloudInput::has_same_source(const CloudInput& other) const {
  const auto get_identity = [](const CloudInput& input) {
    const CloudArrays arrays = input.arrays_.value_or(CloudArrays());
    const auto get_layout = [](const std::optional<ArrayView>& array) {
      const ArrayView view = array.value_or(ArrayView());
      return std::tuple(view.data, view.type, view.row_stride, view.column_stride, view.byte_order);
    };
    return std::tuple(input.path_, input.contents_.data(), input.contents_.size(), input.format_,
                      input.colour_bits_, arrays.point_count, get_layout(arrays.positions),
                      get_layout(arrays.colours), get_layout(arrays.normals),
                      get_layout(arrays.reflectance));
  };
  return get_identity(*this) == get_identity(other);
}

std::uint64_t CloudInput::estimate_point_count() const {
  if (arrays_) return arrays_->point_count;
  constexpr std::uint64_t kBytesPerPoint = 8;  // Between those of compressed and of plain files.
  std::error_code ignored;                     // The size is then the largest value.
  return (path_ ? std::filesystem::file_size(*path_, ignored) : contents_.size()) / kBytesPerPoint;
}

Cloud CloudInput::decode(DecodeOptions options, const Workers& workers) const {
  options.name = name_;
  options.format = format_;
  options.colour_bits = colour_bits_;
  if (arrays_) return make_cloud(*arrays_, options, workers);
  if (path_) {
    FileSource source(*path_);
    return decode_cloud(source, options, workers);
  }
  MemorySource source(contents_);
  options.size_hint_bytes = contents_.size();
  return decode_cloud(source, options, workers);
}

client::CloudSource CloudInput::to_source() const {
  using client::CloudSource;
  const CloudSource source =
      path_ ? CloudSource::file(*path_, name_) : CloudSource::bytes(std::string(contents_), name_);
  return source.with_format(format_).with_colour_bits(colour_bits_);
}

void bind_cloud_input(nb::module_& module) {
  nb::class_<CloudInput>(module, "CloudInput")
      .def_static("from_path", &CloudInput::from_path)
      .def_static("from_bytes", &CloudInput::from_bytes)
      .def_static("from_arrays", &CloudInput::from_arrays);
  module.def("decode_to_arrays", decode_to_arrays);
}

}  // namespace pcqa::python
