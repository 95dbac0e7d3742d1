#include "core/metrics/psnr/matching.h"

#include <utility>

namespace pcqa::psnr {

CloudView::CloudView(const MergedCloud& cloud, const Options& options)
    : points_(options.duplicates == Duplicates::kKeep ? get_unmerged_points(cloud)
                                                      : get_merged_points(cloud)) {
  if (cloud.duplicates == 0 || options.duplicates == Duplicates::kKeep) return;
  recoloured_points_ = copy_with_floored_colours(cloud);
  points_.points = recoloured_points_;
  if (options.duplicates == Duplicates::kFirst) {
    const SortedPoints unmerged = get_unmerged_points(cloud);
    first_reflectance_ = cloud.reflectance;
    points_.reflectance = first_reflectance_;
    for (const DuplicateGroup& group : cloud.duplicate_groups) {
      const std::uint32_t first = unmerged.get_begin(group.rank);
      recoloured_points_[group.rank] = unmerged.points[first];
      if (!first_reflectance_.empty()) first_reflectance_[group.rank] = unmerged.reflectance[first];
    }
  } else if (options.colour_match == ColourMatch::kWeighted) {
    weights_.assign(cloud.points.size(), 1);
    for (const DuplicateGroup& group : cloud.duplicate_groups)
      weights_[group.rank] = group.point_count;
  }
}

void Matcher::refine_match(Match& match, TieBuffer& buffer) const {
  const SortedPoints& target = target_.points();
  const Point& query = source_.points().points[match.source];
  // The common case: all are exact ties, and need no other order.
  if (target_tree_ == nullptr &&
      precise_squared_distance(target.points[match.ties.front()], query) ==
          precise_squared_distance(target.points[match.ties.back()], query))
    return;
  std::size_t count = 0;
  for (const std::uint32_t rank : match.ties) {
    for (auto i = target.get_begin(rank); i < target.get_end(rank) && count < buffer.size(); ++i) {
      buffer[count++] = i;
    }
  }
  if (target_tree_ != nullptr) {
    // A full list may omit the ties that pc_error visits first.
    if (match.ties.size() == kMaxTies || count == buffer.size()) {
      target_tree_->find_nearest(query, std::span(buffer).first(kMaxTies));
    } else {
      target_tree_->sort_neighbours(query, std::span(buffer).first(count));
    }
  }
  count = std::min(count, kMaxTies);

  const auto get_distance = [&](std::size_t j) {
    return precise_squared_distance(target.points[buffer[j]], query);
  };
  const double min_distance = get_distance(0);
  std::size_t exact_count = 1;
  while (exact_count < count && get_distance(exact_count) == min_distance) ++exact_count;
  // pc_error searches for 10 points, then for 5 more at a time while all are exact ties. It accepts
  // points while each squared distance exceeds the previous by less than 1e-8.
  count = std::min(count, std::max<std::size_t>(10, exact_count / 5 * 5 + 5));
  std::size_t tie_count = exact_count;
  while (tie_count < count && get_distance(tie_count) - get_distance(tie_count - 1) < 1e-8)
    ++tie_count;
  match.ties = {buffer.data(), tie_count};
  match.exact_ties = {buffer.data(), exact_count};
}

Rgb select_colour(const Rgb& source, Indices ties, const CloudView& target, ColourMatch rule) {
  const Point* const points = target.points().points.data();
  const auto get_colour = [&](std::uint32_t tie) { return get_channels(points[tie].colour); };
  const auto compute_error = [&](std::uint32_t tie) {
    return squared_length(get_colour(tie) - source);
  };
  switch (rule) {
    case ColourMatch::kMean:
      return compute_mean_colour(ties, points);
    case ColourMatch::kNearest:
      return get_colour(ties.front());
    case ColourMatch::kMin:
      return get_colour(std::ranges::min(ties, {}, compute_error));
    case ColourMatch::kMax:
      return get_colour(std::ranges::max(ties, {}, compute_error));
    case ColourMatch::kWeighted: {
      Vec3<std::int64_t> sum{};
      std::int64_t total_weight = 0;
      for (const std::uint32_t tie : ties) {
        const std::int64_t weight = target.get_weight(tie);
        sum = sum + weight * vec3_cast<std::int64_t>(get_colour(tie));
        total_weight += weight;
      }
      return divide_rounded(sum, total_weight);
    }
  }
  std::unreachable();
}

}  // namespace pcqa::psnr
