#pragma once

#include <cstddef>
#include <memory>

#include "core/cuda/stream.h"

namespace pcqa::gpu {

// An uninitialised array in device memory. It is freed in the order of the stream that allocated
// it, so that stream's pending kernels may still use it.
template <typename T>
class DeviceArray {
 public:
  DeviceArray() = default;
  DeviceArray(Stream& stream, std::size_t size)
      : data_(size > 0 ? static_cast<T*>(stream.allocate(size * sizeof(T))) : nullptr,
              Deleter{&stream}),
        size_(size) {}

  T* data() const { return data_.get(); }
  std::size_t size() const { return data_ ? size_ : 0; }
  bool empty() const { return !data_; }

 private:
  struct Deleter {
    Stream* stream;
    void operator()(T* memory) const { stream->deallocate(memory); }
  };

  std::unique_ptr<T, Deleter> data_;
  std::size_t size_ = 0;
};

}  // namespace pcqa::gpu
