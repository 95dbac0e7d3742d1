#include "core/metrics/traversal_order/tie_ranges.h"

#include <cfloat>

#include "core/search/nearest/tie_search.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/metrics/traversal_order/tie_ranges.cpp"
#include <hwy/foreach_target.h>

#include "core/simd/reduce-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

TieRanges scan_tied_rows(const QueryGroup& group, const Neighbours& found, std::size_t row_count,
                         std::size_t count) {
  const PointLanes queries = load_points(group.points.data());
  const auto get_distances = [&](std::size_t row) HWY_ATTR {
    return load_points(found.points, found.offsets + row * kLanes).squared_distance(queries);
  };
  const auto may_tie = [](VecF32 nearer, VecF32 farther) HWY_ATTR {
    return farther <= nearer * broadcast(kFloatTieRatio) + broadcast(FLT_MIN);
  };
  const auto to_negated_count = [](MaskF32 mask) HWY_ATTR {
    return hn::VecFromMask(kU32Tag, hn::RebindMask(kU32Tag, mask));
  };
  const VecF32 last_included = get_distances(count - 1), first_excluded = get_distances(count);
  TieRanges ranges;
  ranges.tied_lanes = get_mask_bits(
      hn::And(may_tie(last_included, first_excluded), hn::FirstN(kF32Tag, group.ranks.size())));
  if (ranges.tied_lanes == 0) return ranges;

  VecU32 begins = hn::Set(kU32Tag, count - 1), ends = hn::Set(kU32Tag, count + 1);
  for (std::size_t row = count - 1; row-- > 0;) {
    const MaskF32 is_tied = may_tie(get_distances(row), first_excluded);
    if (hn::AllFalse(kF32Tag, is_tied)) break;
    begins += to_negated_count(is_tied);
  }
  for (std::size_t row = count + 1; row < row_count; ++row) {
    const MaskF32 is_tied = may_tie(last_included, get_distances(row));
    if (hn::AllFalse(kF32Tag, is_tied)) break;
    ends -= to_negated_count(is_tied);
  }
  hn::StoreU(begins, kU32Tag, ranges.begins.data());
  hn::StoreU(ends, kU32Tag, ranges.ends.data());
  return ranges;
}

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pcqa {

HWY_EXPORT(scan_tied_rows);

TieRanges find_tie_ranges(const QueryGroup& group, const Neighbours& found, std::size_t row_count,
                          std::size_t count) {
  return HWY_DYNAMIC_DISPATCH(scan_tied_rows)(group, found, row_count, count);
}

}  // namespace pcqa
#endif
