#include "core/integrity/visibility.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <ranges>
#include <span>
#include <vector>

#include "core/integrity/neighbour_search.h"

namespace pcqa::integrity {
namespace {

// The RMS errors that may cost one point of score. G-PCC's highest lossy rate moves points by half
// a spacing, and 4 levels are a PSNR of 36 dB. Viewers rate both above 4.
constexpr double kNoticeableSpacings = 0.35;
constexpr double kNoticeableLevels = 4;
// Limits the effect of a single sampled point. Isolated errors are the subject of other rules.
constexpr double kMaxPointError = 100;
// An extra point may differ from the reference by this multiple of the mean squared error by which
// the reference's own points differ from their neighbours.
constexpr double kSelfErrorTolerance = 1.5;

constexpr std::size_t kVisibilitySampleCount = 1024;
constexpr std::size_t kVisibilityChunkSize = 64;
constexpr std::size_t kEarlyExitInterval = 256;

// Squared errors, in units of the noticeable error.
struct PointError {
  double point_to_point = 0;
  double point_to_plane = 0;
  double colour = 0;
};

double compute_colour_error(Colour a, Colour b) {
  const double squared_levels = squared_length(a.r - b.r, a.g - b.g, a.b - b.b) / 3.0;
  return squared_levels / (kNoticeableLevels * kNoticeableLevels);
}

// The reference's surface around one of its points.
class LocalSurface {
 public:
  // `surface_points` is a result of find_surface_points, and `index` selects its query.
  LocalSurface(std::span<const Neighbour> surface_points, std::size_t index)
      : neighbours_(surface_points.subspan(index * kSurfacePointCount, kSurfacePointCount)) {
    const double area_per_point =
        std::numbers::pi * neighbours_.back().squared_distance / kSurfacePointCount;
    squared_unit_ = kNoticeableSpacings * kNoticeableSpacings * area_per_point;
  }

  const Point& get_nearest_other_point() const { return *neighbours_[1].point; }

  double normalise_distance(double squared_distance) const {
    return squared_distance / squared_unit_;
  }

  // Measures `point` against `match`, and against the least-squares plane of the centre's
  // neighbours. Its colour may be that of any of them, as at an edge of the texture.
  PointError compare_with_surface(const Point& point, const Point& match) const {
    PointError error{.point_to_point = normalise_distance(precise_squared_distance(point, match)),
                     .colour = compute_colour_error(point.colour, match.colour)};
    Eigen::Matrix<double, 3, kSurfacePointCount - 1> offsets;
    for (Eigen::Index i = 0; i < offsets.cols(); ++i) {
      const Point& other = *neighbours_[i + 1].point;
      error.colour = std::min(error.colour, compute_colour_error(point.colour, other.colour));
      offsets.col(i) << double{other.x} - point.x, double{other.y} - point.y,
          double{other.z} - point.z;
    }
    const Eigen::Vector3d centroid = offsets.rowwise().mean();
    offsets.colwise() -= centroid;
    Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> solver;
    solver.computeDirect(offsets.lazyProduct(offsets.transpose()));
    const double height = solver.eigenvectors().col(0).dot(centroid);
    error.point_to_plane = normalise_distance(height * height);
    return error;
  }

 private:
  std::span<const Neighbour> neighbours_;  // The first is the centre.
  double squared_unit_;
};

using PointSample = std::span<const Point* const>;

// Calls `measure(chunk, errors)` for chunks of `sample`, in parallel. It fills one error for each
// point of its chunk.
template <typename Measure>
std::vector<PointError> measure_in_chunks(PointSample sample, const Workers& workers,
                                          const Measure& measure) {
  std::vector<PointError> errors(sample.size());
  workers.for_each_range(
      sample.size(), kVisibilityChunkSize, [&](std::size_t begin, std::size_t end) {
        measure(sample.subspan(begin, end - begin), std::span(errors).subspan(begin, end - begin));
      });
  return errors;
}

// Adds the share of `errors` to the mean over `sample_size` points.
void accumulate_mean(PointError& mean, std::span<const PointError> errors,
                     std::size_t sample_size) {
  const auto get_share = [&](double error) {
    return (error < kMaxPointError ? error : kMaxPointError) / static_cast<double>(sample_size);
  };
  for (const PointError& error : errors) {
    mean.point_to_point += get_share(error.point_to_point);
    mean.point_to_plane += get_share(error.point_to_plane);
    mean.colour += get_share(error.colour);
  }
}

template <typename Measure>
PointError compute_mean_error(PointSample sample, const Workers& workers, const Measure& measure) {
  PointError mean;
  accumulate_mean(mean, measure_in_chunks(sample, workers, measure), sample.size());
  return mean;
}

double sum_terms(const PointError& error, const VisibilityOptions& options) {
  return (options.geometry ? error.point_to_point + error.point_to_plane : 0) +
         (options.colour ? error.colour : 0);
}

// The distorted point nearest to each of `sample`. Both it and `known_matches` are in tree order.
std::vector<const Point*> match_sample(const CloudIndex& reference, PointSample sample,
                                       const CloudIndex& distorted,
                                       std::span<const PointMatch> known_matches,
                                       const Workers& workers) {
  std::vector<const Point*> matches;
  matches.reserve(sample.size());
  for (const PointMatch& match : known_matches) {
    if (matches.size() < sample.size() && match.reference == sample[matches.size()])
      matches.push_back(match.distorted);
  }
  if (matches.size() == sample.size()) return matches;
  matches.resize(sample.size());
  workers.for_each_range(
      sample.size(), kVisibilityChunkSize, [&](std::size_t begin, std::size_t end) {
        std::ranges::transform(
            find_distorted_matches(reference, distorted, sample.subspan(begin, end - begin)),
            &matches[begin], &Neighbour::point);
      });
  return matches;
}

// Each reference point must have a distorted point at its position, with its colour. Every term is
// positive, so each partial sum is a lower bound, and the cheaper colour term goes first.
double measure_forward_error(const CloudIndex& reference, PointSample sample, PointSample matches,
                             const VisibilityOptions& options, const Workers& workers) {
  PointError mean;
  for (std::size_t i = 0; i < sample.size(); ++i) {
    const PointError error{.colour = compute_colour_error(sample[i]->colour, matches[i]->colour)};
    accumulate_mean(mean, {&error, 1}, sample.size());
  }
  if (!options.geometry || options.has_equal_positions) return sum_terms(mean, options);

  const auto measure_geometry = [&](PointSample chunk, std::span<PointError> errors) {
    const std::vector<Neighbour> surface_points = find_surface_points(reference, chunk);
    for (std::size_t i = 0; i < chunk.size(); ++i) {
      const Point& match = *matches[&chunk[i] - sample.data()];
      errors[i].point_to_point =
          LocalSurface(surface_points, i)
              .normalise_distance(precise_squared_distance(*chunk[i], match));
    }
  };
  for (PointSample remaining = sample;
       !remaining.empty() && sum_terms(mean, options) <= options.max_error;) {
    const PointSample batch = remaining.first(std::min(kEarlyExitInterval, remaining.size()));
    accumulate_mean(mean, measure_in_chunks(batch, workers, measure_geometry), sample.size());
    remaining = remaining.subspan(batch.size());
  }
  return sum_terms(mean, options);
}

// The error of the distorted points against the reference's surface.
PointError measure_backward_error(const CloudIndex& reference, const CloudIndex& distorted,
                                  const Workers& workers) {
  const auto measure = [&](PointSample chunk, std::span<PointError> errors) {
    const auto matches = find_nearest_points(reference, chunk) |
                         std::views::transform(&Neighbour::point) | std::ranges::to<std::vector>();
    const std::vector<Neighbour> surface_points = find_surface_points(reference, matches);
    for (std::size_t i = 0; i < chunk.size(); ++i)
      errors[i] = LocalSurface(surface_points, i).compare_with_surface(*chunk[i], *matches[i]);
  };
  return compute_mean_error(sample_points(distorted, kVisibilitySampleCount), workers, measure);
}

// The error of the reference's own points against the surface of their neighbours.
PointError measure_self_error(const CloudIndex& reference, PointSample sample,
                              const Workers& workers) {
  return compute_mean_error(sample, workers, [&](PointSample chunk, std::span<PointError> errors) {
    const std::vector<Neighbour> surface_points = find_surface_points(reference, chunk);
    for (std::size_t i = 0; i < chunk.size(); ++i) {
      const LocalSurface surface(surface_points, i);
      errors[i] = surface.compare_with_surface(*chunk[i], surface.get_nearest_other_point());
    }
  });
}

}  // namespace

double measure_visible_error(const CloudIndex& reference, const InlierExtent& inliers,
                             const CloudIndex& distorted, std::span<const PointMatch> known_matches,
                             const VisibilityOptions& options, const Workers& workers) {
  if (!options.has_equal_positions && reference.points().size() < kSurfacePointCount)
    return std::numeric_limits<double>::infinity();
  const auto sample = sample_inliers(reference, inliers, kVisibilitySampleCount);
  const auto matches = match_sample(reference, sample, distorted, known_matches, workers);
  const double forward = measure_forward_error(reference, sample, matches, options, workers);
  if (options.has_equal_positions || forward > options.max_error) return forward;

  // Each distorted point need only fit the surface as well as the reference's own points do.
  const PointError backward = measure_backward_error(reference, distorted, workers);
  if (sum_terms(backward, options) <= forward) return forward;
  const PointError self = measure_self_error(reference, sample, workers);
  const auto get_excess = [&](double PointError::* term) {
    return std::max(0.0, backward.*term - kSelfErrorTolerance * self.*term);
  };
  const PointError excess{get_excess(&PointError::point_to_point),
                          get_excess(&PointError::point_to_plane), get_excess(&PointError::colour)};
  return std::max(forward, sum_terms(excess, options));
}

}  // namespace pcqa::integrity
