#pragma once

#include <google/protobuf/message.h>
#include <nanobind/ndarray.h>

#include <initializer_list>
#include <string>
#include <utility>

#include "core/base/large_array.h"
#include "pcqa/v1/service.pb.h"
#include "python/bindings/bindings.h"

namespace pcqa::python {

// Fields that can be absent are left out if they are. Enums become their names. A result's
// predictors become three dicts by name: their values, contributions and meanings.
nb::dict to_dict(const google::protobuf::Message& message);

// The answer's fields, and the bytes of its map as "error_map".
nb::dict to_dict(const v1::Answer& answer, const std::string& error_map);

// A C-contiguous NumPy array that takes ownership of `values`.
template <typename T>
nb::object to_numpy(LargeArray<T> values, std::initializer_list<std::size_t> shape) {
  auto* owned = new LargeArray<T>(std::move(values));
  const nb::capsule owner(owned,
                          [](void* array) noexcept { delete static_cast<LargeArray<T>*>(array); });
  return nb::cast(nb::ndarray<nb::numpy, T>(owned->data(), shape, owner));
}

}  // namespace pcqa::python
