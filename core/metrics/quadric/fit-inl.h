// The CPU accumulators of the quadric fit, with one query in each lane.
#if defined(PCQA_METRICS_QUADRIC_FIT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_METRICS_QUADRIC_FIT_INL_H
#undef PCQA_METRICS_QUADRIC_FIT_INL_H
#else
#define PCQA_METRICS_QUADRIC_FIT_INL_H
#endif

#include <array>
#include <span>

#include "core/metrics/lane_access-inl.h"
#include "core/metrics/quadric/formulas-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// The loops over neighbours run on one vector at a time, so that their sums stay in registers:
// either on one half of the lanes in double, or on all of them in float.
struct DoubleLanes {
  using Vector = VecF64::Half;

  Vector VecF64::* half;

  HWY_INLINE Vec3<Vector> narrow(const Vec3F64& v) const {
    return {v.x.*half, v.y.*half, v.z.*half};
  }
  HWY_INLINE void add_to_total(Vector part, VecF64& total) const { total.*half += part; }
};
constexpr std::array<DoubleLanes, 2> kHalves{{{&VecF64::low}, {&VecF64::high}}};

struct FloatLanes {
  using Vector = VecF32;

  static HWY_INLINE void add_to_total(Vector part, VecF64& total) {
    total = total + to_doubles(part);
  }
};

// A neighbour's position relative to each query, and the lanes whose neighbourhood contains it.
template <typename Vector>
struct MaskedOffset {
  Vector x, y, z;
  hn::Mask<hn::DFromV<Vector>> is_member;
  hn::Mask<hn::DFromV<Vector>> may_be_member;  // Also those where rounding may have excluded it.
};

struct LowMoments {
  VecF64 point_count = 0.0;
  Moments<VecF64> moments;
  VecF64 uncertain_count = 0.0;
};

template <typename Lanes, typename LoadOffset>
HWY_NOINLINE void add_low_moments(std::size_t count, const LoadOffset load_offset, Lanes lanes,
                                  LowMoments& total) {
  using Vector = Lanes::Vector;
  const hn::DFromV<Vector> tag;
  const hn::RebindToSigned<decltype(tag)> count_tag;
  const auto to_negated_count = [&](auto mask) HWY_ATTR {
    return hn::BitCast(count_tag, hn::VecFromMask(tag, mask));
  };
  auto n = hn::Zero(count_tag), max_n = n;
  const Vector zero = hn::Zero(tag);
  Vector sx = zero, sy = zero, sz = zero, xx = zero, xy = zero, xz = zero, yy = zero, yz = zero,
         zz = zero;
  for (std::size_t i = 0; i < count; ++i) {
    const MaskedOffset<Vector> offset = load_offset(i);
    const Vector x = hn::IfThenElseZero(offset.is_member, offset.x);
    const Vector y = hn::IfThenElseZero(offset.is_member, offset.y);
    const Vector z = hn::IfThenElseZero(offset.is_member, offset.z);
    n -= to_negated_count(offset.is_member);
    max_n -= to_negated_count(offset.may_be_member);
    sx += x, sy += y, sz += z;
    xx = hn::MulAdd(x, x, xx), xy = hn::MulAdd(x, y, xy), xz = hn::MulAdd(x, z, xz);
    yy = hn::MulAdd(y, y, yy), yz = hn::MulAdd(y, z, yz), zz = hn::MulAdd(z, z, zz);
  }
  const auto add = [&](Vector part, VecF64& sum) HWY_ATTR { lanes.add_to_total(part, sum); };
  auto& [s, p] = total.moments;
  add(hn::ConvertTo(tag, n), total.point_count);
  add(hn::ConvertTo(tag, max_n - n), total.uncertain_count);
  add(sx, s.x), add(sy, s.y), add(sz, s.z);
  add(xx, p.xx), add(xy, p.xy), add(xz, p.xz), add(yy, p.yy), add(yz, p.yz), add(zz, p.zz);
}

// `project(offset)` gives a neighbour's coordinates in the frame.
template <typename Lanes, typename LoadOffset, typename Project>
HWY_NOINLINE void add_higher_moments(std::size_t count, const LoadOffset load_offset, Lanes lanes,
                                     const Project project, HigherMoments<VecF64>& total) {
  using Vector = Lanes::Vector;
  const Vector zero = hn::Zero(hn::DFromV<Vector>());
  HigherMoments<Vector> s{zero, zero, zero, zero, zero, zero, zero, zero, zero, zero, zero, zero};
  for (std::size_t i = 0; i < count; ++i) {
    const MaskedOffset<Vector> offset = load_offset(i);
    const Vec3<Vector> projected = project(offset);
    // Every monomial has a factor x or y, so z needs no mask.
    const Vector x = hn::IfThenElseZero(offset.is_member, projected.x);
    const Vector y = hn::IfThenElseZero(offset.is_member, projected.y);
    const Vector z = projected.z, xx = x * x, xy = x * y, yy = y * y;
    s = {hn::MulAdd(xx, x, s.xxx),   hn::MulAdd(xx, y, s.xxy),   hn::MulAdd(yy, x, s.xyy),
         hn::MulAdd(yy, y, s.yyy),   hn::MulAdd(xx, xx, s.xxxx), hn::MulAdd(xx, xy, s.xxxy),
         hn::MulAdd(xx, yy, s.xxyy), hn::MulAdd(xy, yy, s.xyyy), hn::MulAdd(yy, yy, s.yyyy),
         hn::MulAdd(xx, z, s.xxz),   hn::MulAdd(xy, z, s.xyz),   hn::MulAdd(yy, z, s.yyz)};
  }
  const auto add = [&](Vector part, VecF64& sum) HWY_ATTR { lanes.add_to_total(part, sum); };
  add(s.xxx, total.xxx), add(s.xxy, total.xxy), add(s.xyy, total.xyy), add(s.yyy, total.yyy);
  add(s.xxxx, total.xxxx), add(s.xxxy, total.xxxy), add(s.xxyy, total.xxyy);
  add(s.xyyy, total.xyyy), add(s.yyyy, total.yyyy);
  add(s.xxz, total.xxz), add(s.xyz, total.xyz), add(s.yyz, total.yyz);
}

HWY_INLINE bool is_all_true(const MaskF64& mask) {
  return hn::AllTrue(kF64HalfTag, hn::And(mask.low, mask.high));
}

// Fits in double. `for_each_batch(visit)` must call `visit(count, load_offset, lanes)` for each
// batch of neighbours and each of kHalves. It runs twice: for the frame, and for the moments in it.
template <typename ForEachBatch>
HWY_INLINE QuadricFit fit_quadric(const ForEachBatch& for_each_batch, ColumnScaling scaling) {
  LowMoments low;
  for_each_batch([&](std::size_t count, const auto& load_offset, DoubleLanes lanes)
                     HWY_ATTR { add_low_moments(count, load_offset, lanes, low); });
  const Vec3<Vec3F64> frame = compute_quadric_frame(low.moments, low.point_count);
  HigherMoments<VecF64> higher{};
  for_each_batch([&](std::size_t count, const auto& load_offset, DoubleLanes lanes) HWY_ATTR {
    const auto project =
        [x = lanes.narrow(frame.x), y = lanes.narrow(frame.y),
         z = lanes.narrow(frame.z)](const MaskedOffset<VecF64::Half>& offset) HWY_ATTR {
          const auto project_on = [&](const Vec3<VecF64::Half>& axis) HWY_ATTR {
            return hn::MulAdd(axis.x, offset.x, hn::MulAdd(axis.y, offset.y, axis.z * offset.z));
          };
          return Vec3<VecF64::Half>{project_on(x), project_on(y), project_on(z)};
        };
    add_higher_moments(count, load_offset, lanes, project, higher);
  });
  QuadricProblem problem =
      make_quadric_problem(low.point_count, rotate_moments(low.moments, frame), higher);
  const UnpivotedSolution solution = solve_without_pivoting(problem);
  return {low.point_count, frame,
          is_all_true(solution.is_full_rank) ? solution.quadric
                                             : solve_with_pivoting(problem, scaling)};
}

// Fits the neighbours whose offsets from the queries are `offsets`.
HWY_INLINE QuadricFit fit_quadric_to_offsets(std::span<const Vec3F64> offsets) {
  const auto for_each_batch = [&](const auto& visit) HWY_ATTR {
    for (const DoubleLanes lanes : kHalves) {
      const auto load_offset = [offsets, lanes](std::size_t i) HWY_ATTR {
        const Vec3<VecF64::Half> offset = lanes.narrow(offsets[i]);
        const auto all_lanes = hn::FirstN(kF64HalfTag, kLanes / 2);
        return MaskedOffset<VecF64::Half>{offset.x, offset.y, offset.z, all_lanes, all_lanes};
      };
      visit(offsets.size(), load_offset, lanes);
    }
  };
  return fit_quadric(for_each_batch, ColumnScaling::kNone);
}

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
