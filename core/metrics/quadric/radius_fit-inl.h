// The quadric fit of the points within a radius of each query.
#if defined(PCQA_METRICS_QUADRIC_RADIUS_FIT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_METRICS_QUADRIC_RADIUS_FIT_INL_H
#undef PCQA_METRICS_QUADRIC_RADIUS_FIT_INL_H
#else
#define PCQA_METRICS_QUADRIC_RADIUS_FIT_INL_H
#endif

#include <array>
#include <cfloat>
#include <cmath>
#include <optional>

#include "core/metrics/quadric/fit-inl.h"
#include "core/search/radius/radius_candidates-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

enum class SphereBoundary { kExcluded, kIncluded };

// Fits the points of a cloud within a radius of each query, as measured in double. For one thread.
// It sums in float where that rounding cannot matter, which is over twice as fast.
class RadiusQuadricFitter {
 public:
  // `points` are the merged or unmerged points of `cloud`.
  RadiusQuadricFitter(const CloudIndex& cloud, const SortedPoints& points,
                      const CloudIndex& queries, double radius, SphereBoundary boundary,
                      ColumnScaling scaling, const Workers& workers)
      : candidates_(cloud, points, radius, workers),
        limit_(boundary == SphereBoundary::kIncluded ? std::nextafter(radius * radius, DBL_MAX)
                                                     : radius * radius),
        scaling_(scaling),
        fits_in_float_(radius > 1e-5 && radius < 1e6) {
    // Small squared distances between integer coordinates are exact in float.
    const bool is_exact = cloud.cloud().has_integer_coordinates &&
                          queries.cloud().has_integer_coordinates && limit_ < 0x1p23;
    inner_limit_ = static_cast<float>(is_exact ? std::ceil(limit_) : limit_ * (1 - 5e-7));
    outer_limit_ = static_cast<float>(is_exact ? std::ceil(limit_) : limit_ * (1 + 5e-7));
  }

  QuadricFit fit_group(const QueryGroup& group) {
    candidates_.set_group(group);
    const Vec3<VecF32> queries = load_points(group.points.data()).position();
    if (fits_in_float_ && candidates_.get_max_count() >= kMinFloatCandidates) {
      if (QuadricFit fit; try_fit_in_float(queries, fit)) return fit;
    }
    return fit_in_double(to_doubles(queries));
  }

 private:
  using Selection = RadiusCandidates::Selection;

  // Smaller neighbourhoods are often ill-conditioned, and take little time in double.
  static constexpr std::size_t kMinFloatCandidates = 56;
  static constexpr double kMinFloatPoints = 10;
  static constexpr std::size_t kMaxFloatTerms = 384;  // Of one sum.
  // Of a fit's heights to its extent. Below it, the curvature is near the rounding noise.
  static constexpr double kMinVarianceRatio = 1e-5;
  // Of the variances along z and y. Nearer to 1, rounding tilts the frame.
  static constexpr double kMaxEigenvalueRatio = 0.5;
  static constexpr double kMinDeterminant = 1e-3;

  template <typename Vector>
  struct OffsetLoader {
    Vec3<const float*> columns;
    const std::uint32_t* slots;
    Vec3<Vector> query;
    Vector inner_limit, outer_limit;  // The exact limit on the squared distance lies between them.

    HWY_INLINE MaskedOffset<Vector> operator()(std::size_t i) const {
      const hn::DFromV<Vector> tag;
      const Vector x = hn::Set(tag, columns.x[slots[i]]) - query.x;
      const Vector y = hn::Set(tag, columns.y[slots[i]]) - query.y;
      const Vector z = hn::Set(tag, columns.z[slots[i]]) - query.z;
      const Vector squared_distance = hn::MulAdd(z, z, hn::MulAdd(y, y, x * x));
      return {x, y, z, squared_distance < inner_limit, squared_distance < outer_limit};
    }
  };

  static Vec3<const float*> get_columns(const Selection& selection) {
    return {selection.batch.x.data(), selection.batch.y.data(), selection.batch.z.data()};
  }

  template <typename T>
  static HWY_INLINE Vec3<T> rotate_axes(const Vec3<T>& v, std::size_t last_axis) {
    return {v[(last_axis + 1) % 3], v[(last_axis + 2) % 3], v[last_axis]};
  }

  // On a slanted plane the curvature is rounding noise, but on an axis-aligned one it is exactly 0.
  static HWY_INLINE bool has_stable_heights(const LowMoments& low, const Vec3<Vec3F64>& frame) {
    const Symmetric3<VecF64>& p = low.moments.products;
    const auto compute_scatter = [&](const Vec3F64& axis) HWY_ATTR {
      const VecF64 sum = dot(axis, low.moments.sum);
      return dot(axis, p * axis) - sum * sum / low.point_count;
    };
    const VecF64 scatter = compute_scatter(frame.z);
    return is_all_true(scatter < kMaxEigenvalueRatio * compute_scatter(frame.y)) &&
           is_all_true(kMinVarianceRatio * (p.xx + p.yy + p.zz) <
                       select(min(min(p.xx, p.yy), p.zz) < DBL_MIN, DBL_MAX, scatter));
  }

  // The axis that is nearest to the normals of all lanes, unless it is far from one.
  static HWY_INLINE std::optional<std::size_t> select_height_axis(const Vec3F64& normal) {
    std::optional<std::size_t> selected;
    float max_cosine = 0.2F;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const float cosine = reduce_min(abs(to_floats(normal[axis])));
      if (cosine <= max_cosine) continue;
      selected = axis;
      max_cosine = cosine;
    }
    return selected;
  }

  // A fit of full rank is the same in any basis, and the sheared frame is the cheapest to project
  // on. Returns false if rounding could matter in any lane.
  HWY_NOINLINE bool try_fit_in_float(const Vec3<VecF32>& queries, QuadricFit& fit) {
    LowMoments low;
    candidates_.for_each_selection(kMaxFloatTerms, [&](const Selection& selection) HWY_ATTR {
      const OffsetLoader<VecF32> loader{get_columns(selection), selection.slots.data(), queries,
                                        broadcast(inner_limit_), broadcast(outer_limit_)};
      add_low_moments(selection.slots.size(), loader, FloatLanes(), low);
    });
    if (!is_all_true(low.uncertain_count < 0.5) ||
        !is_all_true(kMinFloatPoints - 0.5 < low.point_count))
      return false;
    fit.point_count = low.point_count;
    fit.frame = compute_quadric_frame(low.moments, low.point_count);
    const std::optional<std::size_t> axis = select_height_axis(fit.frame.z);
    if (!axis || !has_stable_heights(low, fit.frame)) return false;

    const Vec3<Vec3F64> sheared = make_sheared_frame(fit.frame, *axis);
    const UnpivotedSolution solution = solve_without_pivoting(
        make_quadric_problem(low.point_count, rotate_moments(low.moments, sheared),
                             sum_sheared_moments(queries, sheared, *axis)));
    fit.quadric = unshear_quadric(solution.quadric, sheared, fit.frame);
    return is_all_true(solution.is_full_rank) &&
           is_all_true(kMinDeterminant < solution.determinant);
  }

  HWY_INLINE HigherMoments<VecF64> sum_sheared_moments(const Vec3<VecF32>& queries,
                                                       const Vec3<Vec3F64>& sheared,
                                                       std::size_t height_axis) {
    const auto project = [x = to_floats(sheared.x[height_axis]),
                          y = to_floats(sheared.y[height_axis])](
                             const MaskedOffset<VecF32>& offset) HWY_ATTR {
      return Vec3<VecF32>{mul_add(x, offset.z, offset.x), mul_add(y, offset.z, offset.y), offset.z};
    };
    // No squared distance is near this limit, so the order of its terms does not matter.
    const VecF32 limit = broadcast((inner_limit_ + outer_limit_) / 2);
    HigherMoments<VecF64> higher{};
    candidates_.for_each_selection(kMaxFloatTerms, [&](const Selection& selection) HWY_ATTR {
      const OffsetLoader<VecF32> loader{rotate_axes(get_columns(selection), height_axis),
                                        selection.slots.data(), rotate_axes(queries, height_axis),
                                        limit, limit};
      add_higher_moments(selection.slots.size(), loader, FloatLanes(), project, higher);
    });
    return higher;
  }

  HWY_NOINLINE QuadricFit fit_in_double(const Vec3F64& queries) {
    const auto for_each_batch = [&](const auto& visit) HWY_ATTR {
      candidates_.for_each_selection(
          RadiusCandidates::kMaxBatchSize, [&](const Selection& selection) HWY_ATTR {
            const VecF64::Half limit = hn::Set(kF64HalfTag, limit_);
            for (const DoubleLanes lanes : kHalves) {
              visit(selection.slots.size(),
                    OffsetLoader<VecF64::Half>{get_columns(selection), selection.slots.data(),
                                               lanes.narrow(queries), limit, limit},
                    lanes);
            }
          });
    };
    return fit_quadric(for_each_batch, scaling_);
  }

  RadiusCandidates candidates_;
  const double limit_;  // A member's squared distance is below this.
  const ColumnScaling scaling_;
  const bool fits_in_float_;  // The fourth power of the radius does.
  float inner_limit_, outer_limit_;
};

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
