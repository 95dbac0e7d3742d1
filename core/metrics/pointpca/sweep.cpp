#include "core/metrics/pointpca/sweep.h"

#include <algorithm>
#include <array>
#include <memory>
#include <ranges>
#include <utility>

#include "core/metrics/pointpca/comparison.h"
#include "core/metrics/pointpca/footprint.h"
#include "core/metrics/pointpca/lifetimes.h"

namespace pcqa::pointpca {
namespace {

// Comparisons in one step. More of them take more memory, and fewer leave threads idle.
constexpr std::size_t kStepTilesPerThread = 16;

// The reference is cloud 0, and the distorted cloud is cloud 1.
struct TileId {
  std::size_t cloud;
  std::size_t tile;
};

class Sweep {
 public:
  Sweep(PreparedCloud& reference, PreparedCloud& distorted,
        const std::array<DescriptorTable*, 2>& tables, const Workers& workers)
      : clouds_{&reference, &distorted},
        tables_(tables),
        correspondences_(distorted.get_correspondences(reference, workers)),
        workers_(workers),
        step_size_(kStepTilesPerThread * workers.threads()) {
    // Between equal geometries, the reverse direction has the same pairs.
    order_sources(distorted.shares_geometry() ? 1 : 2);
    compute_footprints();
  }

  // Allocates the rows of a cloud's table, and makes run() write them. With `retains_rows`, they
  // are all valid afterwards.
  void schedule_table(std::size_t cloud, bool retains_rows) {
    std::vector<Lifetime> lifetimes =
        compute_lifetimes(get_index(cloud), footprints_[cloud], step_size_);
    for (std::size_t tile = 0; tile < lifetimes.size(); ++tile) {
      writes_[lifetimes[tile].first_step].push_back({cloud, tile});
      // The comparisons of a step run beside the writes of the next.
      lifetimes[tile].last_step = retains_rows ? writes_.size() : lifetimes[tile].last_step + 1;
    }
    tables_[cloud]->allocate_rows(PageTable(get_index(cloud), lifetimes));
    writers_[cloud] = make_descriptor_writer(*clouds_[cloud], *tables_[cloud], workers_);
  }

  std::vector<double> run(RowLayout compared) {
    std::array sums{std::vector<PredictorSums>(get_index(0).tile_count()),
                    std::vector<PredictorSums>(get_index(1).tile_count())};
    // Each loop writes for one step and compares the previous one, so the short items come last.
    std::span<const TileId> sources;
    for (std::size_t step = 0; step < writes_.size(); ++step) {
      const std::vector<TileId>& writes = writes_[step];
      workers_.for_each(writes.size() + sources.size(), [&](std::size_t i) {
        if (i < writes.size()) return writers_[writes[i].cloud]->write_tile(writes[i].tile);
        const auto [cloud, tile] = sources[i - writes.size()];
        sums[cloud][tile] = compare_features(*tables_[cloud], *tables_[1 - cloud], compared,
                                             *get_matches({cloud, tile}));
      });
      sources =
          std::span(sources_) | std::views::drop(step * step_size_) | std::views::take(step_size_);
    }
    std::vector<double> values = pool_means(sums[0]);
    std::ranges::transform(values, pool_means(sums[1]), values.begin(), std::ranges::max);
    return values;
  }

 private:
  auto& get_direction(std::size_t cloud) const {
    return cloud == 0 ? correspondences_.from_reference : correspondences_.from_distorted;
  }

  const CloudIndex& get_index(std::size_t cloud) const { return get_direction(cloud).source(); }

  std::shared_ptr<const Correspondences> get_matches(TileId source) const {
    return get_direction(source.cloud).get_tile(source.tile, workers_);
  }

  void order_sources(std::size_t cloud_count) {
    for (std::size_t cloud = 0; cloud < cloud_count; ++cloud) {
      for (std::size_t tile = 0; tile < get_index(cloud).tile_count(); ++tile) {
        sources_.push_back({cloud, tile});
      }
    }
    const std::size_t axis = clouds_[0]->get_inlier_extent(workers_).bounds.get_longest_axis();
    std::ranges::sort(sources_, {}, [&](TileId id) {
      return get_index(id.cloud).get_tile_root(id.tile).box.get_centre(axis);
    });
    // The last step only compares.
    writes_.resize((sources_.size() + step_size_ - 1) / step_size_ + 1);
  }

  void compute_footprints() {
    const auto make_calculator = [&](std::size_t cloud) {
      footprints_[cloud].resize(sources_.size());
      return FootprintCalculator(get_index(cloud), tables_[cloud]->tree_indices,
                                 tables_[cloud]->settings.k, workers_);
    };
    const std::array calculators{make_calculator(0), make_calculator(1)};
    workers_.for_each(sources_.size(), [&](std::size_t i) {
      const auto [cloud, tile] = sources_[i];
      const auto matches = get_matches(sources_[i]);
      std::vector<std::uint32_t> matched_ranks(matches->size());
      for (std::size_t j = 0; j < matches->size(); ++j) matched_ranks[j] = matches->get_ties(j)[0];
      footprints_[cloud][i] =
          calculators[cloud].compute_footprint(get_index(cloud).get_tile_root(tile));
      footprints_[1 - cloud][i] = calculators[1 - cloud].compute_footprint(matched_ranks);
    });
  }

  const std::array<PreparedCloud*, 2> clouds_;
  const std::array<DescriptorTable*, 2> tables_;
  PairCorrespondences& correspondences_;
  const Workers& workers_;
  const std::size_t step_size_;
  std::vector<TileId> sources_;                   // The tiles to compare, in order.
  std::array<std::vector<Aabbf>, 2> footprints_;  // In each cloud, of each of `sources_`.
  std::vector<std::vector<TileId>> writes_;       // The tiles that each step needs first.
  std::array<std::unique_ptr<DescriptorWriter>, 2> writers_;
};

}  // namespace

std::vector<double> sweep_clouds(PreparedCloud& reference, PreparedCloud& distorted,
                                 const Settings& settings,
                                 std::optional<DescriptorTable>* reference_cache,
                                 const Workers& workers) {
  const bool retains_reference = reference_cache != nullptr;
  std::optional<DescriptorTable> new_table;
  if (!retains_reference || !*reference_cache ||
      !(*reference_cache)->settings.layout.contains(settings.layout)) {
    if (retains_reference) reference_cache->reset();
    new_table.emplace(reference.get_index(workers), settings, workers);
  }
  DescriptorTable distorted_table(distorted.get_index(workers), settings, workers);

  Sweep sweep(reference, distorted,
              {new_table ? &*new_table : &**reference_cache, &distorted_table}, workers);
  if (new_table) sweep.schedule_table(0, retains_reference);
  sweep.schedule_table(1, false);
  std::vector<double> values = sweep.run(settings.layout);
  // A cancelled sweep leaves no incomplete table in the cache.
  if (new_table && retains_reference) *reference_cache = std::move(new_table);
  return values;
}

std::uint64_t estimate_sweep_bytes(std::uint64_t points, std::size_t k, const ColourSpace& space) {
  // The schedule has a few words for each page and node, and a few more for each tile.
  constexpr std::uint64_t kScheduleBytesPerPoint = 4;
  return estimate_table_bytes(points, k) + estimate_writer_bytes(points, space) +
         points * kScheduleBytesPerPoint + estimate_max_tile_count(points) * sizeof(PredictorSums);
}

}  // namespace pcqa::pointpca
