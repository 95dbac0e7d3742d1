#include "core/search/backend.h"

#include <fmt/format.h>
#include <strings.h>

#include "core/base/error.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/search/backend.cpp"
#include <hwy/foreach_target.h>

#include "core/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

std::int64_t get_current_target() { return HWY_TARGET; }
std::size_t get_current_lane_count() { return kLanes; }

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pcqa {
namespace {

HWY_EXPORT(get_current_target);
HWY_EXPORT(get_current_lane_count);

const std::vector<std::int64_t>& get_supported_targets() {
  static const auto targets = hwy::SupportedAndGeneratedTargets();
  return targets;
}

std::string get_target_name(std::int64_t target) {
  return target == HWY_AVX3 ? "AVX-512" : hwy::TargetName(target);
}

}  // namespace

std::string get_instruction_set() {
  return get_target_name(HWY_DYNAMIC_DISPATCH(get_current_target)());
}

std::size_t get_lane_count() { return HWY_DYNAMIC_DISPATCH(get_current_lane_count)(); }

std::vector<std::string> list_instruction_sets() {
  std::vector<std::string> names;
  for (const std::int64_t target : get_supported_targets())
    names.push_back(get_target_name(target));
  return names;
}

void limit_instruction_set(const std::string& name) {
  for (const std::int64_t target : get_supported_targets()) {
    // Better targets have lower bits.
    if (strcasecmp(name.c_str(), get_target_name(target).c_str()) == 0) {
      return hwy::DisableTargets(target - 1);
    }
  }
  throw InputError(fmt::format("this processor has no instruction set '{}'; it runs {}", name,
                               fmt::join(list_instruction_sets(), ", ")));
}

}  // namespace pcqa
#endif
