#include "core/metrics/psnr/comparison.h"

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "core/metrics/psnr/matching.h"
#include "core/metrics/psnr/order_statistic.h"

namespace pcqa::psnr {
namespace {

template <std::size_t Count>
using Addresses = std::array<const void*, Count>;

// The tiles whose correspondences are all in memory at one time.
constexpr std::size_t kTilesPerBatch = 128;

// The reference's normals, by index in its view. Unmerged duplicates keep their own valid normals.
class ViewNormals {
 public:
  // Uses the file's normals as they are.
  explicit ViewNormals(const SortedPoints& points) : normals_(points.normals) {}

  // Replaces those that have no direction by the estimates in `merged`.
  ViewNormals(const SortedPoints& points, const SurfaceNormals& merged)
      : normals_(merged.normals()),
        file_normals_(points.normals),
        estimated_count_(merged.estimated_count()),
        has_estimates_(true) {
    if (points.offsets.empty()) return;
    unmerged_.resize(points.points.size());
    for (std::uint32_t rank = 0; rank + 1 < points.offsets.size(); ++rank) {
      for (auto i = points.get_begin(rank); i < points.get_end(rank); ++i) {
        unmerged_[i] = is_estimate(i) ? normals_[rank] : points.normals[i];
      }
    }
    normals_ = unmerged_;
  }
  ViewNormals(const ViewNormals&) = delete;

  const Normal& operator[](std::uint32_t index) const { return normals_[index]; }
  // The sign of an estimate is arbitrary.
  bool is_estimate(std::uint32_t index) const {
    return has_estimates_ && (file_normals_.empty() || !has_direction(file_normals_[index]));
  }
  std::size_t estimated_count() const { return estimated_count_; }

 private:
  std::span<const Normal> normals_;
  std::span<const Normal> file_normals_;
  std::size_t estimated_count_ = 0;
  bool has_estimates_ = false;
  LargeArray<Normal> unmerged_;
};

std::size_t get_point_count(const Matcher& matcher) {
  return matcher.source().points().points.size();
}
std::size_t get_tile_count(const Matcher& matcher) {
  return matcher.correspondences().source().tile_count();
}

template <typename Measure>
std::vector<ErrorSums> measure_tiles(std::size_t count, const Workers& workers,
                                     const Measure& measure) {
  std::vector<ErrorSums> tiles(count);
  workers.for_each(count, [&](std::size_t i) { tiles[i] = measure(i); });
  return tiles;
}

// Adds the tiles in order, so the sums do not depend on thread scheduling.
ErrorSums add_sums(std::span<const ErrorSums> tiles) {
  ErrorSums total;
  for (const ErrorSums& tile : tiles) total.add(tile);
  return total;
}

template <typename Measure>
ErrorSums sum_tiles(std::size_t count, const Workers& workers, const Measure& measure) {
  return add_sums(measure_tiles(count, workers, measure));
}

// `matcher` must order the ties.
ErrorSums measure_reflectance(const Matcher& matcher, const Workers& workers) {
  const std::span<const float> source = matcher.source().points().reflectance;
  const std::span<const float> target = matcher.target().points().reflectance;
  return sum_tiles(get_tile_count(matcher), workers, [&](std::size_t tile) {
    ErrorSums errors;
    matcher.for_each_match(
        *matcher.correspondences().get_tile(tile, workers),
        [&](std::uint32_t rank, std::uint32_t tie) {
          return Addresses<2>{&source[rank], &target[tie]};
        },
        [&](const Match& match) {
          errors.add_reflectance(source[match.source], target[match.ties.front()]);
        });
    return errors;
  });
}

// Measures geometry and colour.
class Comparator {
 public:
  Comparator(const MetricInput& input, const Options& options, const Matcher& forward,
             const Matcher& reverse, const Workers& workers)
      : options_(options),
        workers_(workers),
        forward_(forward),
        reverse_(reverse),
        has_geometry_(input.channels != Channels::kColourOnly),
        has_colour_(input.channels != Channels::kGeometryOnly) {
    if (!has_point_to_plane(input, options)) return;
    if (options.estimates_normals) {
      normals_.emplace(forward.source().points(), input.reference.get_normals(workers));
    } else {
      normals_.emplace(forward.source().points());
    }
    received_.resize(get_point_count(reverse));
  }

  Comparison compare_directions() {
    if (has_geometry_)
      distances_.resize(std::max(get_point_count(forward_), get_point_count(reverse_)));
    const DirectedErrors over_distorted = summarize_direction(reverse_, measure_distorted());
    const DirectedErrors over_reference = summarize_direction(forward_, measure_reference());
    return {over_reference, over_distorted, normals_ ? normals_->estimated_count() : 0};
  }

 private:
  Indices get_normal_ties(Indices ties) const {
    return options_.averages_normals ? ties : ties.first(1);
  }

  DirectedErrors summarize_direction(const Matcher& matcher, const ErrorSums& sums) const {
    const std::size_t count = get_point_count(matcher);
    if (!has_geometry_) return {sums, count};
    return {
        sums, count,
        select_order_statistic(std::span(distances_).first(count), get_p95_index(count), workers_)};
  }

  ErrorSums measure_distorted() {
    return sum_tiles(get_tile_count(reverse_), workers_, [&](std::size_t tile) {
      const auto matches = reverse_.correspondences().get_tile(tile, workers_);
      ErrorSums errors = measure_points(reverse_, *matches);
      if (normals_) errors.add(measure_distorted_planes(*matches));
      return errors;
    });
  }

  // D2 needs the normals that the whole reference transfers, so it takes a second pass.
  ErrorSums measure_reference() {
    const std::size_t tile_count = get_tile_count(forward_);
    ErrorSums errors;
    Vec3d colour{};  // Summed by batch.
    for (std::size_t first = 0; first < tile_count; first += kTilesPerBatch) {
      std::vector<std::shared_ptr<const Correspondences>> batch(
          std::min(kTilesPerBatch, tile_count - first));
      const auto tiles = measure_tiles(batch.size(), workers_, [&](std::size_t i) {
        batch[i] = forward_.correspondences().get_tile(first + i, workers_);
        return measure_points(forward_, *batch[i]);
      });
      for (const ErrorSums& tile : tiles) errors.add(tile);
      colour = colour + add_sums(tiles).colour;
      if (!normals_) continue;
      for (const auto& matches : batch) transfer_normals(*matches);
    }
    errors.colour = colour;
    if (!normals_) return errors;
    errors.add(sum_tiles(tile_count, workers_, [&](std::size_t tile) {
      return measure_reference_planes(*forward_.correspondences().get_tile(tile, workers_));
    }));
    return errors;
  }

  // Measures D1 and colour.
  ErrorSums measure_points(const Matcher& matcher, const Correspondences& matches) {
    const Point* const source = matcher.source().points().points.data();
    const Point* const target = matcher.target().points().points.data();
    float* const distances = has_geometry_ ? distances_.data() : nullptr;
    const std::size_t max_ties = options_.averages_normals ? kMaxTies : 10;
    ErrorSums errors;
    matcher.for_each_match(
        matches,
        [&](std::uint32_t rank, std::uint32_t tie) {
          return Addresses<3>{&source[rank], &target[tie],
                              distances != nullptr ? &distances[rank] : nullptr};
        },
        [&](const Match& match) {
          const Point& point = source[match.source];
          const Point& nearest = target[match.ties.front()];
          if (distances != nullptr)
            distances[match.source] = static_cast<float>(errors.add_point_to_point(point, nearest));
          if (!has_colour_) return;
          const Rgb colour = get_channels(point.colour);
          const Indices ties = match.ties.first(std::min(match.ties.size(), max_ties));
          const Rgb matched_colour =
              ties.size() == 1
                  ? get_channels(nearest.colour)
                  : select_colour(colour, ties, matcher.target(), options_.colour_match);
          errors.add_colour(colour, matched_colour, options_.mse_space);
        });
    return errors;
  }

  // Measures D2. `get_normal(index)` gives a target point's normal. `visit(match)` runs after each
  // point.
  template <typename GetAddresses, typename GetNormal, typename Visit>
  ErrorSums measure_planes(const Matcher& matcher, const Correspondences& matches,
                           const GetAddresses& get_addresses, const GetNormal& get_normal,
                           const Visit& visit) {
    const Point* const source = matcher.source().points().points.data();
    const Point* const target = matcher.target().points().points.data();
    ErrorSums errors;
    matcher.for_each_match(matches, get_addresses, [&](const Match& match) {
      errors.add_point_to_plane(source[match.source], get_normal_ties(match.ties), target,
                                get_normal);
      visit(match);
    });
    return errors;
  }

  ErrorSums measure_distorted_planes(const Correspondences& matches) {
    return measure_planes(
        reverse_, matches,
        [&](std::uint32_t rank, std::uint32_t tie) {
          return Addresses<2>{&(*normals_)[tie], &received_[rank]};
        },
        [&](std::uint32_t tie) { return (*normals_)[tie]; },
        [&](const Match& match) {
          received_[match.source] = {{}, compute_nearest_normal(match), 0};
        });
  }

  ErrorSums measure_reference_planes(const Correspondences& matches) {
    const Point* const source = forward_.source().points().points.data();
    const Point* const target = forward_.target().points().points.data();
    return measure_planes(
        forward_, matches,
        [&](std::uint32_t rank, std::uint32_t tie) {
          return Addresses<3>{&source[rank], &target[tie], &received_[tie]};
        },
        [&](std::uint32_t tie) { return received_[tie].get_mean(); },
        [](const Match& /*match*/) {});
  }

  // With inexact ties, D2 can use a distorted point that receives no normal. It then takes the mean
  // normal of its own exact ties.
  Normal compute_nearest_normal(const Match& match) const {
    const Indices ties = get_normal_ties(match.exact_ties);
    const Normal& first = (*normals_)[ties.front()];
    if (!options_.uses_pc_error_ties || ties.size() == 1 || normals_->estimated_count() > 0)
      return first;
    ReceivedNormals normals{{}, first, 0};
    for (const std::uint32_t tie : ties) normals.add((*normals_)[tie], false);
    return vec3_cast<float>(normals.get_mean());
  }

  // One thread adds the normals, always in the same order.
  void transfer_normals(const Correspondences& matches) {
    workers_.check_cancelled();
    const ViewNormals& normals = *normals_;
    forward_.for_each_match(
        matches,
        [&](std::uint32_t rank, std::uint32_t tie) {
          return Addresses<3>{&normals[rank], &received_[tie], &received_[tie].count};
        },
        [&](const Match& match) {
          const bool is_estimate = normals.is_estimate(match.source);
          for (const std::uint32_t tie : get_normal_ties(match.exact_ties))
            received_[tie].add(normals[match.source], is_estimate);
        });
  }

  const Options options_;
  const Workers& workers_;
  const Matcher& forward_;
  const Matcher& reverse_;
  const bool has_geometry_;
  const bool has_colour_;

  std::optional<ViewNormals> normals_;    // Empty if D2 is not measured.
  LargeArray<ReceivedNormals> received_;  // By index in the distorted cloud's view.
  LargeArray<float> distances_;           // Of the current direction's source points.
};

}  // namespace

bool has_point_to_plane(const MetricInput& input, const Options& options) {
  return input.channels != Channels::kColourOnly &&
         (options.estimates_normals || !input.reference.cloud().normals.empty());
}

bool has_reflectance(const MetricInput& input) {
  return !input.reference.cloud().reflectance.empty() &&
         !input.distorted.cloud().reflectance.empty();
}

Comparison compare_clouds(const MetricInput& input, const Options& options,
                          const Workers& workers) {
  const MergedCloud& reference = input.reference.cloud();
  const MergedCloud& distorted = input.distorted.cloud();
  // Squared distances between integer coordinates are equal or at least 1 apart.
  const bool has_tolerance = options.uses_pc_error_ties && !(reference.has_integer_coordinates &&
                                                             distorted.has_integer_coordinates);
  auto& [from_reference, from_distorted] = input.distorted.get_correspondences(
      input.reference, workers, has_tolerance ? Matcher::kPcErrorTolerance : 0);

  const TieOrder tie_order =
      options.duplicates == Duplicates::kKeep ? TieOrder::kPcErrorUnmerged : TieOrder::kPcError;
  const CloudView reference_view(reference, options);
  const CloudView distorted_view(distorted, options);
  const auto make_forward = [&](bool orders_ties) {
    return Matcher(reference_view, distorted_view, from_reference,
                   orders_ties ? input.distorted.get_traversal_tree(tie_order, workers) : nullptr);
  };
  const auto make_reverse = [&](bool orders_ties) {
    return Matcher(distorted_view, reference_view, from_distorted,
                   orders_ties ? input.reference.get_traversal_tree(tie_order, workers) : nullptr);
  };
  const Matcher forward = make_forward(options.depends_on_tie_order());
  const Matcher reverse = make_reverse(options.depends_on_tie_order());
  Comparison comparison =
      Comparator(input, options, forward, reverse, workers).compare_directions();
  if (has_reflectance(input)) {
    comparison.over_reference.sums.add(measure_reflectance(make_forward(true), workers));
    comparison.over_distorted.sums.add(measure_reflectance(make_reverse(true), workers));
  }
  return comparison;
}

std::uint64_t estimate_comparison_bytes(std::uint64_t reference_points,
                                        std::uint64_t distorted_points, const Options& options) {
  const std::uint64_t both = reference_points + distorted_points;
  const std::uint64_t larger = std::max(reference_points, distorted_points);
  const std::uint64_t batch_points =
      std::min<std::uint64_t>(reference_points, kTilesPerBatch * kMaxTilePoints);
  const std::uint64_t comparator_bytes = distorted_points * sizeof(ReceivedNormals) +
                                         larger * sizeof(float) +
                                         Correspondences::bytes(batch_points, kMaxTies);
  // Reflectance is measured after the comparator is freed, with one traversal tree at a time.
  std::uint64_t bytes = PairCorrespondences::estimate_bytes(reference_points, distorted_points) +
                        both * sizeof(Point) + reference_points * sizeof(Normal) +
                        std::max(comparator_bytes, TraversalTree::estimate_bytes(larger)) +
                        estimate_max_tile_count(larger) * sizeof(ErrorSums);
  if (options.depends_on_tie_order()) bytes += TraversalTree::estimate_bytes(both);
  if (options.colour_match == ColourMatch::kWeighted) bytes += both * sizeof(std::uint32_t);
  if (options.duplicates != Duplicates::kAverage)
    bytes += estimate_file_order_bytes(both) + both * sizeof(float);
  return bytes;
}

}  // namespace pcqa::psnr
