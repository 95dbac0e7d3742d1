#include "core/io/scalar_type.h"

namespace pcqa::io {
namespace {

template <typename From, std::endian kOrder, typename To>
void convert_in_order(const char* from, std::ptrdiff_t stride, std::span<To> values) {
  To* const to = values.data();
  const std::ptrdiff_t count = std::ssize(values);
#pragma GCC unroll 4
  for (std::ptrdiff_t i = 0; i < count; ++i) {
    to[i] = static_cast<To>(load_scalar<From, kOrder>(from + i * stride));
  }
}

template <typename From, typename To>
void convert_scalars_from(const StridedScalars& scalars, std::size_t index, std::span<To> values) {
  const char* from = scalars.get_address(index);
  if (scalars.order == std::endian::little) {
    convert_in_order<From, std::endian::little>(from, scalars.stride, values);
  } else {
    convert_in_order<From, std::endian::big>(from, scalars.stride, values);
  }
}

template <typename To>
void convert_scalars(const StridedScalars& scalars, std::size_t index, std::span<To> values) {
  using Converter = void (*)(const StridedScalars&, std::size_t, std::span<To>);
  // Indexed by kind, then by the logarithm of the size.
  static constexpr Converter kConverters[3][4] = {
      {convert_scalars_from<std::int8_t>, convert_scalars_from<std::int16_t>,
       convert_scalars_from<std::int32_t>, convert_scalars_from<std::int64_t>},
      {convert_scalars_from<std::uint8_t>, convert_scalars_from<std::uint16_t>,
       convert_scalars_from<std::uint32_t>, convert_scalars_from<std::uint64_t>},
      {nullptr, convert_scalars_from<_Float16>, convert_scalars_from<float>,
       convert_scalars_from<double>}};
  kConverters[scalars.type.kind][std::countr_zero(scalars.type.bytes)](scalars, index, values);
}

}  // namespace

std::string ScalarType::get_name() const {
  constexpr std::array kKindNames = {"int", "uint", "float"};
  return kKindNames[kind] + std::to_string(8 * bytes);
}

double StridedScalars::read_one(std::size_t index) const {
  double value = 0;
  read(index, std::span(&value, 1));
  return value;
}

void StridedScalars::read(std::size_t index, std::span<double> values) const {
  convert_scalars(*this, index, values);
}

void StridedScalars::read(std::size_t index, std::span<float> values) const {
  convert_scalars(*this, index, values);
}

}  // namespace pcqa::io
