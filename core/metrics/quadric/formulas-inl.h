// The least-squares fit of z = a x^2 + b y^2 + c x y + d x + e y + f to a set of points, in the
// frame of their principal axes with the query as origin.
#if defined(PCQA_METRICS_QUADRIC_FORMULAS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_METRICS_QUADRIC_FORMULAS_INL_H
#undef PCQA_METRICS_QUADRIC_FORMULAS_INL_H
#else
#define PCQA_METRICS_QUADRIC_FORMULAS_INL_H
#endif

#include <array>
#include <cfloat>
#include <numbers>

#include "core/math/normal-inl.h"

PCQA_BEFORE_NAMESPACE();
namespace pcqa::PCQA_NAMESPACE {

struct Quadric {
  F64 a, b, c, d, e, f;
};

struct QuadricFit {
  F64 point_count;
  Vec3<Vec3F64> frame;  // The principal axes, by descending variance.
  Quadric quadric;
};

// The sums of the monomials of degree 3 and 4 in the frame that the normal equations need.
template <typename T>
struct HigherMoments {
  T xxx, xxy, xyy, yyy, xxxx, xxxy, xxyy, xyyy, yyyy, xxz, xyz, yyz;
};

// Points at a single position have the axes z, y, x, as in the authors' programs.
PCQA_NOINLINE Vec3<Vec3F64> compute_quadric_frame(const Moments<F64>& moments, const F64& count) {
  const MomentNormalizer normalizer(max(count, F64(1.0)));
  const Symmetric3<F64> covariance = normalizer.covariance(moments);
  const PrincipalAxes eigensystem = compute_principal_axes(covariance);
  const Vec3F64& variances = eigensystem.variances;
  const Vec3F64 major = select(1e-14 * variances.x < variances.x - variances.z, eigensystem.axes.x,
                               Vec3F64{1.0, 0.0, 0.0});
  const Vec3F64 normal = compute_normal(eigensystem);
  const Vec3F64 minor{normal.y * major.z - normal.z * major.y,
                      normal.z * major.x - normal.x * major.z,
                      normal.x * major.y - normal.y * major.x};
  const Symmetric3<F64>& products = moments.products;
  const MaskF64 has_extent = 1e-14 * normalizer.mean(products.xx + products.yy + products.zz) <
                             covariance.xx + covariance.yy + covariance.zz;
  return {select(has_extent, canonicalize_sign(major), Vec3F64{0.0, 0.0, 1.0}),
          select(has_extent, canonicalize_sign(minor), Vec3F64{0.0, 1.0, 0.0}),
          select(has_extent, canonicalize_sign(normal), Vec3F64{1.0, 0.0, 0.0})};
}

PCQA_INLINE Moments<F64> rotate_moments(const Moments<F64>& moments, const Vec3<Vec3F64>& frame) {
  const Vec3F64 x = moments.products * frame.x;
  const Vec3F64 y = moments.products * frame.y;
  const Vec3F64 z = moments.products * frame.z;
  return {frame * moments.sum,
          {dot(frame.x, x), dot(frame.y, x), dot(frame.z, x), dot(frame.y, y), dot(frame.z, y),
           dot(frame.z, z)}};
}

constexpr std::size_t kQuadricColumns = 6;
using QuadricVector = std::array<F64, kQuadricColumns>;
// The normal equations by rows, each followed by its right-hand side.
using QuadricSystem = std::array<std::array<F64, kQuadricColumns + 1>, kQuadricColumns>;

struct QuadricProblem {
  QuadricSystem system;
  QuadricVector thresholds;  // A column whose residual does not exceed its threshold is dropped.
};

// Both sets of moments are in the frame.
PCQA_NOINLINE QuadricProblem make_quadric_problem(const F64& count, const Moments<F64>& moments,
                                                  const HigherMoments<F64>& h) {
  const Vec3F64& s = moments.sum;
  const Symmetric3<F64>& p = moments.products;
  // A residual below 1e-10 n m^degree is rounding noise, where m is the mean of x^2 + y^2.
  const F64 mean_square = abs(p.xx + p.yy) / max(count, F64(1.0));
  const F64 constant = 1e-10 * count;
  const F64 linear = constant * mean_square;
  const F64 quadratic = linear * mean_square;
  // clang-format off
  return {{{{h.xxxx, h.xxyy, h.xxxy, h.xxx, h.xxy, p.xx,  h.xxz},
            {h.xxyy, h.yyyy, h.xyyy, h.xyy, h.yyy, p.yy,  h.yyz},
            {h.xxxy, h.xyyy, h.xxyy, h.xxy, h.xyy, p.xy,  h.xyz},
            {h.xxx,  h.xyy,  h.xxy,  p.xx,  p.xy,  s.x,   p.xz},
            {h.xxy,  h.yyy,  h.xyy,  p.xy,  p.yy,  s.y,   p.yz},
            {p.xx,   p.yy,   p.xy,   s.x,   s.y,   count, s.z}}},
          {quadratic, quadratic, quadratic, linear, linear, constant}};
  // clang-format on
}

struct UnpivotedSolution {
  Quadric quadric;
  MaskF64 is_full_rank;  // If set, pivoting would take every column, and give the same solution.
  F64 determinant;       // Of the matrix scaled to a unit diagonal.
};

// Gaussian elimination on the upper triangle, for the common case of a well-conditioned fit.
PCQA_NOINLINE UnpivotedSolution solve_without_pivoting(const QuadricProblem& problem) {
  QuadricSystem rows;
  QuadricVector inverse_pivots;
  // In any order, a column's residual is at least its sum of squares times the determinant of the
  // matrix scaled to a unit diagonal.
  F64 determinant = 1.0, min_determinant = 0.0;
#pragma GCC unroll 6
  for (std::size_t step = 0; step < kQuadricColumns; ++step) {
    std::array<F64, kQuadricColumns> factors;
#pragma GCC unroll 6
    for (std::size_t i = 0; i < step; ++i) factors[i] = rows[i][step] * inverse_pivots[i];
#pragma GCC unroll 7
    for (std::size_t j = step; j <= kQuadricColumns; ++j) {
      F64 value = problem.system[step][j];
#pragma GCC unroll 6
      for (std::size_t i = 0; i < step; ++i)
        value = subtract_product(value, factors[i], rows[i][j]);
      rows[step][j] = value;
    }
    const F64 inverse_diagonal = 1.0 / (abs(problem.system[step][step]) + DBL_MIN);
    determinant =
        determinant * select(0.0 < rows[step][step], rows[step][step] * inverse_diagonal, F64(0.0));
    min_determinant = max(min_determinant, problem.thresholds[step] * inverse_diagonal);
    inverse_pivots[step] = 1.0 / rows[step][step];
  }
  QuadricVector v;
#pragma GCC unroll 6
  for (std::size_t step = 1; step <= kQuadricColumns; ++step) {
    const std::size_t i = kQuadricColumns - step;
    F64 value = rows[i].back();
#pragma GCC unroll 6
    for (std::size_t j = i + 1; j < kQuadricColumns; ++j)
      value = subtract_product(value, rows[i][j], v[j]);
    v[i] = value * inverse_pivots[i];
  }
  return {{v[0], v[1], v[2], v[3], v[4], v[5]}, min_determinant < determinant, determinant};
}

// How pivoting ranks the columns. It matters only to rank-deficient fits.
enum class ColumnScaling {
  kNone,
  kStandardized,  // As if x and y were divided by their standard deviations.
};

PCQA_INLINE QuadricVector compute_column_weights(const QuadricSystem& system,
                                                 ColumnScaling scaling) {
  if (scaling == ColumnScaling::kNone) return {1.0, 1.0, 1.0, 1.0, 1.0, 1.0};
  const F64& count = system[5][5];
  const F64 min_deviation = 1e-16 * (system[3][3] + system[4][4]);
  const F64 x =
      (count - 1.0) / max(system[3][3] - system[3][5] * system[3][5] / count, min_deviation);
  const F64 y =
      (count - 1.0) / max(system[4][4] - system[4][5] * system[4][5] / count, min_deviation);
  return {x * x, y * y, x * y, x, y, 1.0};
}

// Cholesky factorisation with pivoting. Each step takes the column with the largest residual times
// weight among those whose residual exceeds their threshold. Columns never taken get 0. It
// overwrites `problem`.
PCQA_NOINLINE Quadric solve_with_pivoting(QuadricProblem& problem, ColumnScaling scaling) {
  auto& [system, thresholds] = problem;
  const QuadricVector weights = compute_column_weights(system, scaling);
  // Residuals this close are equal but for rounding, and the first is taken.
  constexpr double kTieRatio = 1 + 1e-9;
  QuadricSystem pivot_rows;                             // Divided by their pivots.
  std::array<QuadricVector, kQuadricColumns> is_pivot;  // 1 or 0, by step and column.
  for (std::size_t step = 0; step < kQuadricColumns; ++step) {
    F64 best_score = 0.0, best_column = -1.0, pivot = 1.0;
    for (std::size_t i = 0; i < kQuadricColumns; ++i) {
      const F64& residual = system[i][i];
      const F64 score = select(thresholds[i] < residual, residual * weights[i], F64(0.0));
      const MaskF64 is_better = kTieRatio * best_score < score;
      best_score = select(is_better, score, best_score);
      best_column = select(is_better, F64(static_cast<double>(i)), best_column);
      pivot = select(is_better, residual, pivot);
    }
    for (std::size_t i = 0; i < kQuadricColumns; ++i) {
      is_pivot[step][i] =
          select(abs(best_column - static_cast<double>(i)) < 0.5, F64(1.0), F64(0.0));
      thresholds[i] = mul_add(is_pivot[step][i], F64(DBL_MAX), thresholds[i]);
    }
    const F64 inverse_pivot = 1.0 / pivot;
    std::array<F64, kQuadricColumns + 1> row;
    for (std::size_t j = 0; j < row.size(); ++j) {
      F64 value = 0.0;
      for (std::size_t i = 0; i < kQuadricColumns; ++i)
        value = mul_add(is_pivot[step][i], system[i][j], value);
      row[j] = value;
      pivot_rows[step][j] = value * inverse_pivot;
    }
    for (std::size_t i = 0; i < kQuadricColumns; ++i) {
      for (std::size_t j = 0; j < row.size(); ++j)
        system[i][j] = subtract_product(system[i][j], row[i], pivot_rows[step][j]);
    }
  }
  QuadricVector solution{};
  for (std::size_t step = kQuadricColumns; step-- > 0;) {
    F64 value = pivot_rows[step].back();
    for (std::size_t j = 0; j < kQuadricColumns; ++j)
      value = subtract_product(value, pivot_rows[step][j], solution[j]);
    for (std::size_t j = 0; j < kQuadricColumns; ++j)
      solution[j] = mul_add(is_pivot[step][j], value, solution[j]);
  }
  return {solution[0], solution[1], solution[2], solution[3], solution[4], solution[5]};
}

// Two axes x' and y' that span the plane of a frame's x and y, and the cloud's axis `height_axis`
// as the height. Each of x' and y' adds a multiple of the height to one other axis of the cloud.
PCQA_INLINE Vec3<Vec3F64> make_sheared_frame(const Vec3<Vec3F64>& frame, std::size_t height_axis) {
  const F64 scale = -1.0 / frame.z[height_axis];
  Vec3<Vec3F64> sheared{};
  for (std::size_t i = 0; i < 3; ++i) {
    const std::size_t axis = (height_axis + 1 + i) % 3;
    sheared[i][height_axis] = scale * frame.z[axis];
    sheared[i][axis] = 1.0;
  }
  return sheared;
}

// Expresses in `frame` a quadric that is given in the sheared frame.
PCQA_INLINE Quadric unshear_quadric(const Quadric& q, const Vec3<Vec3F64>& sheared,
                                    const Vec3<Vec3F64>& frame) {
  // The sheared coordinates of the frame's axes.
  const Vec3F64 x = sheared * frame.x, y = sheared * frame.y;
  const F64 scale = 1.0 / dot(sheared.z, frame.z);
  return {scale * (q.a * x.x * x.x + q.b * x.y * x.y + q.c * x.x * x.y),
          scale * (q.a * y.x * y.x + q.b * y.y * y.y + q.c * y.x * y.y),
          scale * (2.0 * (q.a * x.x * y.x + q.b * x.y * y.y) + q.c * (x.x * y.y + y.x * x.y)),
          scale * (q.d * x.x + q.e * x.y - x.z),
          scale * (q.d * y.x + q.e * y.y - y.z),
          scale * q.f};
}

// The length of (-d, -e, 1), the quadric's normal at the origin.
PCQA_INLINE F64 compute_normal_length(const Quadric& q) {
  return sqrt(1.0 + q.d * q.d + q.e * q.e);
}

// The unit normal at the origin, in the cloud's coordinates.
PCQA_INLINE Vec3F64 compute_quadric_normal(const QuadricFit& fit) {
  const Quadric& q = fit.quadric;
  return (1.0 / compute_normal_length(q)) *
         mul_add(-q.d, fit.frame.x, mul_add(-q.e, fit.frame.y, fit.frame.z));
}

// The signed curvature of PointSSIM's authors, which is not the textbook mean curvature.
PCQA_INLINE F64 compute_pointssim_curvature(const Quadric& q) {
  const F64 length = compute_normal_length(q);
  return ((1.0 + q.d * q.d) * q.a + (1.0 + q.e * q.e) * q.b - 4.0 * q.a * q.b * q.c) /
         (length * length * length);
}

// The magnitude of the mean curvature at the origin.
PCQA_INLINE F64 compute_mean_curvature(const Quadric& q) {
  const F64 length = compute_normal_length(q);
  return abs((1.0 + q.d * q.d) * q.b + (1.0 + q.e * q.e) * q.a - q.c * q.d * q.e) /
         (length * length * length);
}

// The angle between two lines as a fraction of a right angle. NaN if either direction is NaN.
PCQA_INLINE F32 compute_angular_distance(const Vec3<F32>& a, const Vec3<F32>& b) {
  const Vec3<F32> product{a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
  const F32 sine = sqrt(dot(product, product));
  const F32 cosine = abs(dot(a, b));
  const F32 ratio = min(sine, cosine) / max(sine, cosine);
  // atan on [0, 1], to 2e-8: Abramowitz and Stegun, formula 4.4.49.
  constexpr std::array kCoefficients{-0.0161657367F, 0.0429096138F, -0.0752896400F, 0.1065626393F,
                                     -0.1420889944F, 0.1999355085F, -0.3333314528F, 1.0F};
  F32 series = broadcast(0.0028662257F);
  for (const float coefficient : kCoefficients)
    series = mul_add(series, ratio * ratio, broadcast(coefficient));
  const F32 fraction = series * ratio * broadcast(static_cast<float>(2 / std::numbers::pi));
  return select(cosine < sine, broadcast(1) - fraction, fraction);
}

}  // namespace pcqa::PCQA_NAMESPACE
PCQA_AFTER_NAMESPACE();

#endif
