// A stable sort of every lane, for rows that are at most a few positions out of order.
#if defined(PCQA_SEARCH_KNN_SORT_NEARLY_SORTED_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_SEARCH_KNN_SORT_NEARLY_SORTED_INL_H
#undef PCQA_SEARCH_KNN_SORT_NEARLY_SORTED_INL_H
#else
#define PCQA_SEARCH_KNN_SORT_NEARLY_SORTED_INL_H
#endif

#include "core/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

struct KeyedRow {
  hn::Vec<decltype(kI32Tag)> key;
  VecU32 value;
};

HWY_INLINE void stable_compare_exchange(KeyedRow& first, KeyedRow& second) {
  const auto is_inverted = hn::RebindMask(kU32Tag, second.key < first.key);
  const auto lower_key = hn::Min(first.key, second.key);
  const VecU32 lower_value = hn::IfThenElse(is_inverted, second.value, first.value);
  second.key = hn::Max(first.key, second.key);
  second.value = hn::IfThenElse(is_inverted, first.value, second.value);
  first.key = lower_key;
  first.value = lower_value;
}

// Slides a sorted window down the rows, without branches. A row can move up by three positions, and
// down by any number. Returns whether the rows are then in order.
HWY_INLINE bool slide_window(VecU32* keys, VecU32* values, std::size_t count) {
  KeyedRow a{hn::BitCast(kI32Tag, keys[0]), values[0]};
  KeyedRow b{hn::BitCast(kI32Tag, keys[1]), values[1]};
  KeyedRow c{hn::BitCast(kI32Tag, keys[2]), values[2]};
  stable_compare_exchange(a, b);
  stable_compare_exchange(b, c);
  stable_compare_exchange(a, b);
  auto last = hn::Zero(kI32Tag);
  auto steps = hn::Zero(kI32Tag);  // Its sign bit is set by any step down.
  for (std::size_t j = 3; j < count + 3; ++j) {
    KeyedRow d{hn::Set(kI32Tag, INT32_MAX), hn::Zero(kU32Tag)};
    if (j < count) d = {hn::BitCast(kI32Tag, keys[j]), values[j]};
    stable_compare_exchange(c, d);
    stable_compare_exchange(b, c);
    stable_compare_exchange(a, b);
    keys[j - 3] = hn::BitCast(kU32Tag, a.key);
    values[j - 3] = a.value;
    steps = steps | (a.key - last);
    last = a.key;
    a = b;
    b = c;
    c = d;
  }
  return hn::AllFalse(kI32Tag, steps < hn::Zero(kI32Tag));
}

// Keys are below 2^31, and there are at least three rows.
HWY_INLINE void sort_nearly_sorted_rows(VecU32* keys, VecU32* values, std::size_t count) {
  while (!slide_window(keys, values, count)) {
  }
}

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
