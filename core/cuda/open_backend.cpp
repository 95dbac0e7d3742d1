#include "core/cuda/open_backend.h"

#include <fmt/format.h>

#include <charconv>

#include "core/base/error.h"
#include "core/cuda/cuda_backend.h"
#include "core/cuda/self_check.h"

namespace pcqa {
namespace {

int parse_cuda_ordinal(std::string_view device) {
  constexpr std::string_view kPrefix = "cuda:";
  if (device == "cuda") return 0;
  if (device.starts_with(kPrefix)) {
    const char* const end = device.data() + device.size();
    int ordinal = 0;
    const auto parsed = std::from_chars(device.data() + kPrefix.size(), end, ordinal);
    if (parsed.ec == std::errc() && parsed.ptr == end && ordinal >= 0) return ordinal;
  }
  throw InputError(fmt::format("the device must be cpu, cuda or cuda:N, not {:?}", device));
}

std::shared_ptr<ComputeBackend> open_cuda_backend([[maybe_unused]] int ordinal) {
#ifdef PCQA_WITH_CUDA
  std::shared_ptr<ComputeBackend> backend = gpu::create_cuda_backend(ordinal);
  gpu::run_self_check(*backend);
  return backend;
#else
  throw DeviceError("this build has no CUDA support; build pcqa where nvcc is installed");
#endif
}

}  // namespace

std::shared_ptr<ComputeBackend> open_compute_backend(std::string_view device) {
  if (device == "cpu") return nullptr;
  const int ordinal = parse_cuda_ordinal(device);
  try {
    return open_cuda_backend(ordinal);
  } catch (const DeviceError& error) {
    throw DeviceError(fmt::format("cannot use the device cuda:{}: {}", ordinal, error.what()));
  }
}

}  // namespace pcqa
