// The search for spheres that are much wider than a node of queries.
#if defined(PCQA_SEARCH_RADIUS_LARGE_LARGE_RADIUS_SEARCH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_SEARCH_RADIUS_LARGE_LARGE_RADIUS_SEARCH_INL_H
#undef PCQA_SEARCH_RADIUS_LARGE_LARGE_RADIUS_SEARCH_INL_H
#else
#define PCQA_SEARCH_RADIUS_LARGE_LARGE_RADIUS_SEARCH_INL_H
#endif

#include <algorithm>
#include <array>
#include <optional>

#include "core/search/radius/boundary_traversal-inl.h"
#include "core/search/radius/large/boundary_accumulator-inl.h"
#include "core/search/radius/sphere_moments-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// Such a sphere's surface passes thousands of points. The boundary is cut into cones, each sorted
// once for all the queries, so that a query pays for each cone and not for each point.
class LargeRadiusSearch {
 public:
  // Whether this is the quicker search for the node, and quicker than for its children. More
  // queries share the cost of sorting, but lie farther apart, which takes more cones.
  static bool is_suitable(const Node& queries, const Radius& radius) {
    constexpr double kMaxLoad = 200;
    if (queries.size() < kMinQueries || queries.size() > BoundaryAccumulator::kMaxQueries)
      return false;
    if (!radius.is_in_float_range()) return false;
    const double offset = NormalizedFrame::get_max_offset(queries.box, radius);
    return offset <= NormalizedFrame::kMaxOffset && offset * queries.size() <= kMaxLoad;
  }

  LargeRadiusSearch(const MomentTree& cloud, const Radius& radius, const Workers& workers)
      : cloud_(cloud), radius_(radius), workers_(workers), cone_(cloud, radius) {}

  void search(const Node& queries) {
    queries_ = &queries;
    frame_ = {queries.box, radius_};
    accumulator_.start({cloud_.points() + queries.begin, queries.size()}, frame_);
    const auto process_boundary = [&]() HWY_ATTR {
      convert_to_directions(stacks_[0]);
      add_cones(stacks_[0], 0, stacks_[1]);
    };
    interior_ = BoundaryTraversal(cloud_, {queries.box, radius_}, stacks_[0], process_boundary)
                    .sum_interior();
  }

  // For the group of `lanes` queries that starts at this tree index. Valid until the next call.
  HWY_NOINLINE SphereMoments& get_moments(std::size_t tree_index, std::size_t lanes) {
    sums_.start(cloud_, tree_index, lanes);
    sums_.add_interior(interior_);
    const RowLanes boundary(accumulator_.get_rows(tree_index - queries_->begin));
    const auto add = [&](const AttributeView& values, const Moments<VecF64>& from,
                         const PointLanes& query_value, Moments<VecF64>& to) HWY_ATTR {
      if (values.in_tree_order.empty()) return;
      add_shifted(
          to, from, boundary.count,
          to_vec3<VecF64>(values.get_value(get_anchor_index())) - to_vec3<VecF64>(query_value));
    };
    sums_.count = sums_.count + boundary.count;
    add(cloud_.positions(), boundary.position, sums_.centre, sums_.position);
    add(cloud_.colours(), boundary.colour, sums_.centre_colour, sums_.colour);
    return sums_;
  }

 private:
  static constexpr std::size_t kMinQueries = 48;

  // Boundary points, with unit vectors from the frame's centre instead of their positions.
  using Directions = PointBatch<32'768>;

  // A query, which every other's sphere holds too.
  std::size_t get_anchor_index() const { return queries_->begin; }

  HWY_NOINLINE void convert_to_directions(Directions& boundary) const {
    const NormalizedFrame unit = frame_;
    for (std::size_t i = 0, end = boundary.size; i < end; i += kLanes) {
      const Vec3<VecF32> offset = unit.normalize_offset(boundary.load(i));
      const Vec3<VecF32> direction = (broadcast(1) / hn::Sqrt(dot(offset, offset))) * offset;
      hn::StoreU(direction.x, kF32Tag, &boundary.x[i]);
      hn::StoreU(direction.y, kF32Tag, &boundary.y[i]);
      hn::StoreU(direction.z, kF32Tag, &boundary.z[i]);
    }
  }

  // Takes the points from `begin` on off `stack`, and halves them until their cones are narrow.
  void add_cones(Directions& stack, std::size_t begin, Directions& other) {
    while (stack.size > begin) {
      const Aabbf bounds = compute_direction_bounds(stack, begin);
      const std::size_t count = stack.size - begin;
      if (const auto axis = select_split_axis(bounds, count)) {
        const std::size_t top = other.size;
        partition_directions(stack, begin, *axis, bounds.get_centre(*axis), other);
        add_cones(other, top, stack);
      } else {
        workers_.check_cancelled();
        const TreeIndices tree_indices =
            stack.get_indices().last(std::min(count, SortedCone::kMaxPoints));
        cone_.assign(tree_indices, bounds, frame_, get_anchor_index());
        accumulator_.add(cone_);
        stack.size -= tree_indices.size();
      }
    }
  }

  // None if the bands of these points would be short enough, or halving cannot shorten them.
  std::optional<std::size_t> select_split_axis(const Aabbf& directions, std::size_t count) const {
    constexpr double kTargetBandLength = 45;
    std::array<double, 3> band_spread;  // What each axis adds to the depth of a band.
    double depth = 0;                   // The depth of the whole cone.
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const double side = queries_->box.get_extent(axis);
      band_spread[axis] = directions.get_extent(axis) * side / 4;
      depth += std::max(-directions.min[axis], directions.max[axis]) * side;
    }
    if (count * (band_spread[0] + band_spread[1] + band_spread[2]) <= kTargetBandLength * depth &&
        count <= SortedCone::kMaxPoints) {
      return {};
    }
    const std::size_t axis = std::ranges::max_element(band_spread) - band_spread.begin();
    if (directions.get_centre(axis) >= directions.max[axis]) return {};
    return axis;
  }

  static HWY_NOINLINE Aabbf compute_direction_bounds(Directions& stack, std::size_t begin) {
    const std::size_t end = stack.size;
    for (auto* values : {&stack.x, &stack.y, &stack.z}) {
      hn::StoreU(broadcast((*values)[begin]), kF32Tag, &(*values)[end]);  // Pads the last vector.
    }
    Vec3<VecF32> low = to_vec3<VecF32>(stack.load(begin));
    Vec3<VecF32> high = low;
    for (std::size_t i = begin + kLanes; i < end; i += kLanes) {
      const PointLanes w = stack.load(i);
      low = {hn::Min(low.x, w.x), hn::Min(low.y, w.y), hn::Min(low.z, w.z)};
      high = {hn::Max(high.x, w.x), hn::Max(high.y, w.y), hn::Max(high.z, w.z)};
    }
    return reduce_bounds(low, high);
  }

  // Of the points from `begin` on, moves those above `middle` to the other stack.
  static HWY_NOINLINE void partition_directions(Directions& stack, std::size_t begin,
                                                std::size_t axis, float middle, Directions& other) {
    const float* const keys = std::array{stack.x.data(), stack.y.data(), stack.z.data()}[axis];
    std::size_t kept = begin;
    std::size_t moved = other.size;
    for (std::size_t i = begin, end = stack.size; i < end; i += kLanes) {
      const PointLanes points = stack.load(i);
      const MaskF32 is_active = make_prefix_mask(end - i);
      const MaskF32 above = hn::LoadU(kF32Tag, keys + i) > broadcast(middle);
      kept = stack.store_selected(kept, points, LaneCompressor(hn::AndNot(above, is_active)));
      moved = other.store_selected(moved, points, LaneCompressor(hn::And(above, is_active)));
    }
    stack.size = kept;
    other.size = moved;
  }

  const MomentTree& cloud_;
  const Radius radius_;
  const Workers& workers_;
  const Node* queries_ = nullptr;
  NormalizedFrame frame_{};
  PointSetMoments interior_;
  SphereMoments sums_;
  SortedCone cone_;
  std::array<Directions, 2> stacks_;
  BoundaryAccumulator accumulator_;
};

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
