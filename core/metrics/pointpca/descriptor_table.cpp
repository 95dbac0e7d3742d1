#include "core/metrics/pointpca/descriptor_table.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "core/search/radius/memory_estimates.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/metrics/pointpca/descriptor_table.cpp"
#include <hwy/foreach_target.h>

#include "core/metrics/pointpca/formulas-inl.h"
#include "core/search/radius/radius_search-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// Fills the table's rows for one tile.
class TileDescriptorBuilder {
 public:
  TileDescriptorBuilder(const MomentTree& cloud, pointpca::DescriptorTable& table,
                        const Workers& workers)
      : cloud_(cloud),
        table_(table),
        settings_(table.settings),
        nearest_(
            cloud.index().create_search(cloud.index(), {.k = settings_.k, .workers = &workers})),
        spheres_(cloud, settings_.radius, workers) {}

  void add_group(const QueryGroup& group) {
    const std::uint32_t tree_index = table_.tree_indices[group.ranks.front()];
    std::array<std::size_t, kLanes> lane_rows;
    const std::span rows(lane_rows.data(), group.ranks.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      rows[i] = table_.pages.get_row(tree_index + i);
      table_.prefetch_row(rows[i]);
    }

    const Neighbours nearest = nearest_->find(group);
    store_neighbours(nearest, rows);

    SphereMoments& region = spheres_.find(group);
    if (!hn::AllFalse(kF32Tag, to_floats(region.count) < broadcast(kMinRegionPoints))) {
      pad_with_nearest_neighbours(region, nearest);
    }
    store_descriptors(region, rows);
  }

 private:
  using Rows = std::span<const std::size_t>;  // The row of each lane that has a query.

  static constexpr std::size_t kMinRegionPoints = 3;

  // A region of n points contains the n nearest, so the missing points are the next neighbours.
  HWY_NOINLINE void pad_with_nearest_neighbours(SphereMoments& sums,
                                                const Neighbours& nearest) const {
    const VecF32 found = to_floats(sums.count);
    for (std::size_t j = 1; j < kMinRegionPoints; ++j) {
      LaneMask is_missing;
      is_missing.set(found <= broadcast(static_cast<float>(j)));
      std::array<std::uint32_t, kLanes> tree_indices;
      for (std::size_t lane = 0; lane < kLanes; ++lane) {
        tree_indices[lane] = cloud_.get_tree_index(nearest.get_rank(j, lane));
      }
      const auto add = [&](const AttributeView& values, const PointLanes& own,
                           Moments<VecF64>& moments) HWY_ATTR {
        if (values.in_tree_order.empty()) return;
        const PointLanes next = values.gather_values(tree_indices, 0);
        moments.add(is_missing.zero_inactive_lanes(to_vec3<VecF64>(next) - to_vec3<VecF64>(own)));
      };
      add(cloud_.positions(), sums.centre, sums.position);
      add(cloud_.colours(), sums.centre_colour, sums.colour);
    }
    sums.count = max(sums.count, double{kMinRegionPoints});
  }

  void store_neighbours(const Neighbours nearest, Rows rows) {
    const std::size_t k = settings_.k;
    for (std::size_t lane = 0; lane < rows.size(); ++lane) {
      std::uint32_t* next = &table_.neighbours[rows[lane] * (k - 1)];
      for (std::size_t j = 1; j < k; ++j) *next++ = table_.get_row(nearest.get_rank(j, lane));
    }
  }

  void store_descriptors(const SphereMoments& region, Rows rows) {
    const MomentNormalizer count(region.count);
    if (settings_.layout.has_geometry()) {
      store_columns(compute_geometry_descriptors(region.position, count, settings_.length_scale),
                    rows, 0);
    }
    if (settings_.layout.has_colour()) {
      store_columns(
          compute_colour_descriptors(region.centre_colour.position(), region.colour, count), rows,
          settings_.layout.get_first_colour_column());
    }
  }

  template <std::size_t Columns>
  void store_columns(const std::array<VecF32, Columns>& columns, Rows rows,
                     std::size_t first_column) const {
    float* const out = &table_.descriptors[first_column];
    const std::size_t stride = settings_.layout.get_column_count();
    for (std::size_t i = 0; i < Columns; i += 4) {
      std::array<float, 4 * kLanes> by_lane;
      hn::StoreInterleaved4(columns[i], columns[i + 1], columns[i + 2], columns[i + 3], kF32Tag,
                            by_lane.data());
      for (std::size_t lane = 0; lane < rows.size(); ++lane) {
        hwy::CopyBytes<4 * sizeof(float)>(&by_lane[4 * lane], out + rows[lane] * stride + i);
      }
    }
  }

  const MomentTree& cloud_;
  pointpca::DescriptorTable& table_;
  const pointpca::Settings settings_;
  const std::unique_ptr<NeighbourSearch> nearest_;
  RadiusSearch spheres_;
};

class SimdDescriptorWriter final : public pointpca::DescriptorWriter {
 public:
  SimdDescriptorWriter(PreparedCloud& cloud, pointpca::DescriptorTable& table,
                       const Workers& workers)
      : table_(table),
        workers_(workers),
        points_(copy_in_tree_order(cloud.get_index(workers))),
        float_colours_(table.settings.layout.has_colour() && !table.settings.colour_space->is_8_bit
                           ? cloud.get_colours(*table.settings.colour_space, workers)
                           : nullptr),
        cloud_(cloud.get_index(workers), table.tree_indices, points_, get_positions(cloud.cloud()),
               get_colours(), workers) {}

  void write_tile(std::size_t tile) const override {
    // Most neighbours are in the tile itself.
    for (const std::uint32_t rank : cloud_.tree().get_ranks(cloud_.index().get_tile_root(tile))) {
      __builtin_prefetch(&table_.tree_indices[rank]);
    }
    TileDescriptorBuilder builder(cloud_, table_, workers_);
    cloud_.index().for_each_group(
        tile, [&](const QueryGroup& group) HWY_ATTR { builder.add_group(group); });
  }

 private:
  using enum AttributeView::Encoding;

  // Converts the colours too, if their colour space fits in the points.
  LargeArray<Point> copy_in_tree_order(const CloudIndex& cloud) const {
    const ColourSpace& space = *table_.settings.colour_space;
    const std::size_t count = cloud.points().size();
    LargeArray<Point> points(count + kMaxLanes);
    std::fill_n(&points[count], kMaxLanes, Point{});
    workers_.for_each_range(count, 1 << 15, [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i) points[i] = cloud.points()[cloud.tree().ranks[i]];
      if (!table_.settings.layout.has_colour() || !space.is_8_bit) return;
      for (Point& point : std::span(points).subspan(begin, end - begin)) {
        const auto [x, y, z] = space.convert_rgb(point.colour);
        point.colour = {static_cast<std::uint8_t>(x), static_cast<std::uint8_t>(y),
                        static_cast<std::uint8_t>(z), 0};
      }
    });
    return points;
  }

  AttributeView get_positions(const MergedCloud& cloud) const {
    if (!table_.settings.layout.has_geometry()) return {};
    const bool is_exact =
        cloud.has_integer_coordinates && 2 * table_.settings.radius <= AttributeView::kExactSpan;
    return {points_, is_exact ? kSmallIntegers : kFloats};
  }

  AttributeView get_colours() const {
    if (!table_.settings.layout.has_colour()) return {};
    return float_colours_ ? AttributeView{*float_colours_, kFloats}
                          : AttributeView{points_, kPackedColour};
  }

  pointpca::DescriptorTable& table_;
  const Workers& workers_;
  const LargeArray<Point> points_;
  const std::shared_ptr<const LargeArray<Point>> float_colours_;  // Null for 8-bit colours.
  const MomentTree cloud_;
};

std::unique_ptr<pointpca::DescriptorWriter> make_simd_descriptor_writer(
    PreparedCloud& cloud, pointpca::DescriptorTable& table, const Workers& workers) {
  return std::make_unique<SimdDescriptorWriter>(cloud, table, workers);
}

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pcqa {

HWY_EXPORT(make_simd_descriptor_writer);

pointpca::DescriptorTable::DescriptorTable(const CloudIndex& cloud, const Settings& table_settings,
                                           const Workers& workers)
    : settings(table_settings), tree_indices(cloud.points().size()) {
  workers.for_each_range(tree_indices.size(), 1 << 16, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) tree_indices[cloud.tree().ranks[i]] = i;
  });
}

void pointpca::DescriptorTable::allocate_rows(PageTable page_table) {
  pages = std::move(page_table);
  descriptors.resize(pages.row_count() * settings.layout.get_column_count());
  neighbours.resize(pages.row_count() * (settings.k - 1));
}

std::unique_ptr<pointpca::DescriptorWriter> pointpca::make_descriptor_writer(
    PreparedCloud& cloud, DescriptorTable& table, const Workers& workers) {
  return HWY_DYNAMIC_DISPATCH(make_simd_descriptor_writer)(cloud, table, workers);
}

std::uint64_t pointpca::estimate_table_bytes(std::uint64_t points, std::size_t k) {
  return PageTable::get_page_count(points) * PageTable::kPageRows *
         (RowLayout{Channels::kAll}.get_column_count() * sizeof(float) + k * sizeof(std::uint32_t));
}

std::uint64_t pointpca::estimate_writer_bytes(std::uint64_t points, const ColourSpace& space) {
  return (space.is_8_bit ? 1 : 2) * (points + kMaxLanes) * sizeof(Point) +
         estimate_moment_tree_bytes(points);
}

}  // namespace pcqa
#endif
