// For each query of a node, the moments of the boundary points that its sphere holds.
#if defined(PCQA_SEARCH_RADIUS_LARGE_BOUNDARY_ACCUMULATOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_SEARCH_RADIUS_LARGE_BOUNDARY_ACCUMULATOR_INL_H
#undef PCQA_SEARCH_RADIUS_LARGE_BOUNDARY_ACCUMULATOR_INL_H
#else
#define PCQA_SEARCH_RADIUS_LARGE_BOUNDARY_ACCUMULATOR_INL_H
#endif

#include <array>
#include <bit>
#include <utility>

#include "core/search/radius/large/sorted_cone-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// The number of windows and runs in a band is unpredictable, so no loop branches on it: each loop
// does one step for many queries, and lists those that need another.
class BoundaryAccumulator {
 public:
  static constexpr std::size_t kMaxQueries = kMaxTilePoints;

  // `queries` has one vector of padding.
  HWY_NOINLINE void start(std::span<const Point> queries, const NormalizedFrame frame) {
    queries_ = queries;
    std::fill_n(rows_.begin(), queries.size() + kLanes, MomentRow{});
    for (std::size_t i = 0; i < queries.size(); i += kLanes) {
      offsets_.store(i, frame.normalize_offset(load_points(queries.data() + i)));
    }
  }

  void add(const SortedCone& cone) {
    for (std::size_t first = 0; first < queries_.size(); first += kChunk) {
      add_chunk(cone, first, std::min(kChunk, queries_.size() - first));
    }
  }

  // There is a row for each lane, even near the end.
  const MomentRow* get_rows(std::size_t query) const { return &rows_[query]; }

 private:
  static constexpr std::size_t kChunk = 64;  // Their rows stay in the first-level cache.

  struct Window {
    std::uint32_t query;
    std::uint32_t first;   // An index into the cone.
    std::uint32_t inside;  // A bit for each point that is still to be added.
    std::uint32_t end;     // The end of the band.
  };

  HWY_NOINLINE void add_chunk(const SortedCone& cone, std::uint32_t first_query,
                              std::size_t count) {
    std::array<std::uint32_t, kChunk> begins, ends, insides;
    for (std::size_t i = 0; i < count; i += kLanes) {
      cone.find_bands(offsets_.load(first_query + i), &begins[i], &ends[i]);
    }
    const Point* const queries = queries_.data();
    for (std::uint32_t i = 0; i < count; ++i) {
      insides[i] = cone.test_window(offsets_, queries, first_query + i, begins[i]);
    }

    std::array<Window, kChunk> mixed, longer;
    std::size_t mixed_count = 0;
    std::size_t longer_count = 0;
    for (std::uint32_t i = 0; i < count; ++i) {
      const Window window{first_query + i, begins[i], insides[i] & (insides[i] + 1), ends[i]};
      RowAccumulator sum(rows_[window.query]);
      sum.add(cone.get_prefix_sum(window.first + std::countr_one(insides[i])));
      sum.store(rows_[window.query]);
      mixed[mixed_count] = longer[longer_count] = window;
      mixed_count += window.inside != 0;
      longer_count += window.first + SortedCone::kWindow < window.end;
    }
    add_runs(cone, mixed.data(), mixed_count);

    while (longer_count > 0) {
      mixed_count = 0;
      for (Window window : std::span(longer).first(std::exchange(longer_count, 0))) {
        window.first += SortedCone::kWindow;
        window.inside = cone.test_window(offsets_, queries, window.query, window.first);
        mixed[mixed_count] = longer[longer_count] = window;
        mixed_count += window.inside != 0;
        longer_count += window.first + SortedCone::kWindow < window.end;
      }
      add_runs(cone, mixed.data(), mixed_count);
    }
  }

  HWY_NOINLINE void add_runs(const SortedCone& cone, Window* windows, std::size_t count) {
    while (count > 0) {
      for (Window window : std::span(windows, std::exchange(count, 0))) {
        // The carry clears the lowest run of ones, and sets the bit after it.
        const std::uint32_t carried = window.inside + (window.inside & -window.inside);
        RowAccumulator sum(rows_[window.query]);
        sum.add_difference(cone.get_prefix_sum(window.first + std::countr_zero(carried)),
                           cone.get_prefix_sum(window.first + std::countr_zero(window.inside)));
        sum.store(rows_[window.query]);
        window.inside &= carried;
        windows[count] = window;
        count += window.inside != 0;
      }
    }
  }

  std::span<const Point> queries_;
  NormalizedOffsets<kMaxQueries + kBatchPadding> offsets_;
  std::array<MomentRow, kMaxQueries + kLanes> rows_;
};

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
