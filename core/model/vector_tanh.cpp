#include "core/model/vector_tanh.h"

#include <cmath>
#include <cstddef>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/model/vector_tanh.cpp"
#include <hwy/foreach_target.h>

#include "core/simd/vec_f32-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

void transform_by_tanh(std::span<double> values) {
  constexpr std::size_t kStep = hn::MaxLanes(kF64HalfTag);
  constexpr double kMaxExponent = 700;  // Within the domain of hn::Exp.
  const auto one = hn::Set(kF64HalfTag, 1);
  std::size_t i = 0;
  for (; i + kStep <= values.size(); i += kStep) {
    const auto x = hn::LoadU(kF64HalfTag, &values[i]);
    const auto power = hn::Exp(kF64HalfTag, hn::Min(x + x, hn::Set(kF64HalfTag, kMaxExponent)));
    hn::StoreU((power - one) / (power + one), kF64HalfTag, &values[i]);
  }
  for (double& value : values.subspan(i)) value = std::tanh(value);
}

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pcqa {

HWY_EXPORT(transform_by_tanh);

void apply_vector_tanh(std::span<double> values) {
  HWY_DYNAMIC_DISPATCH(transform_by_tanh)(values);
}

}  // namespace pcqa
#endif
