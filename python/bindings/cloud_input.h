#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/library/cloud_source.h"
#include "core/base/error.h"
#include "core/io/decode.h"
#include "core/io/make_cloud.h"
#include "python/bindings/bindings.h"

namespace pcqa::python {

// A path, the bytes of a file, or arrays. It borrows Python's memory, so it is created and
// destroyed with the GIL held. Its const methods do not need the GIL.
class CloudInput {
 public:
  static CloudInput from_path(std::string name, const nb::bytes& path);
  static CloudInput from_bytes(std::string name, const nb::bytes& contents, std::string format,
                               int colour_bits);
  // `arrays` maps "positions", "colours", "normals" and "reflectance" to 2-D NumPy arrays.
  static CloudInput from_arrays(std::string name, const nb::dict& arrays, int colour_bits);

  const std::string& name() const { return name_; }

  // Whether both decode the same path, or the same memory in the same way. Their names may differ.
  bool has_same_source(const CloudInput& other) const;

  // Only approximate for a file.
  std::uint64_t estimate_point_count() const;

  // Sets the name, format and colour depth in `options`. An error's message lacks the name.
  Cloud decode(DecodeOptions options, const Workers& workers) const;

  // Not for arrays.
  client::CloudSource to_source() const;

 private:
  const Py_buffer& borrow_buffer(nb::handle object);
  std::optional<ArrayView> borrow_array(const nb::dict& arrays, const char* key,
                                        Py_ssize_t row_count);

  std::string name_;
  std::string format_;
  int colour_bits_ = 0;
  std::optional<std::string> path_;
  std::string_view contents_;
  std::optional<CloudArrays> arrays_;
  std::vector<std::shared_ptr<Py_buffer>> buffers_;
};

// Runs `work`, and puts `name` in front of the message of an InputError.
template <typename Work>
auto call_with_name(const std::string& name, const Work& work) {
  try {
    return work();
  } catch (const LimitError& error) {
    throw LimitError(name + ": " + error.what());
  } catch (const InputError& error) {
    throw InputError(name + ": " + error.what());
  }
}

}  // namespace pcqa::python
