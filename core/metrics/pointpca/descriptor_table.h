#pragma once

#include <cstdint>
#include <memory>

#include "core/cloud/channels.h"
#include "core/metrics/pointpca/page_table.h"
#include "core/metrics/pointpca/predictors.h"
#include "core/metrics/prepared_cloud.h"

namespace pcqa::pointpca {

// A row of descriptors has the geometry, padded to whole vectors, and then the colour.
struct RowLayout {
  static constexpr std::size_t kGeometryColumns = kGeometryDescriptors + 1;

  Channels channels;

  constexpr bool has_geometry() const { return channels != Channels::kColourOnly; }
  constexpr bool has_colour() const { return channels != Channels::kGeometryOnly; }
  constexpr bool contains(RowLayout other) const {
    return channels == Channels::kAll || channels == other.channels;
  }
  constexpr std::size_t get_first_colour_column() const {
    return has_geometry() ? kGeometryColumns : 0;
  }
  constexpr std::size_t get_column_count() const {
    return get_first_colour_column() + (has_colour() ? kColourDescriptors : 0);
  }
};

struct Settings {
  double radius;
  std::size_t k;
  const ColourSpace* colour_space;
  RowLayout layout;
  double length_scale = 1;  // A power of two that multiplies lengths in the descriptors.
};

// The per-point data of one cloud. Computing a point's 46 features from it is faster than loading
// stored ones, and takes less memory.
//
// Rows are in pages, in the order of the cloud's tree, where neighbours are close in memory too.
struct DescriptorTable {
  // The table has no rows yet.
  DescriptorTable(const CloudIndex& cloud, const Settings& table_settings, const Workers& workers);

  void allocate_rows(PageTable page_table);

  std::uint32_t get_row(std::uint32_t rank) const { return pages.get_row(tree_indices[rank]); }

  // A row of descriptors is in at most two cache lines.
  [[gnu::always_inline]] void prefetch_row(std::size_t row) const {
    const std::size_t stride = settings.layout.get_column_count();
    __builtin_prefetch(&neighbours[row * (settings.k - 1)]);
    __builtin_prefetch(&descriptors[row * stride]);
    __builtin_prefetch(&descriptors[(row + 1) * stride - 1]);
  }

  Settings settings;
  LargeArray<std::uint32_t> tree_indices;  // Indexed by rank.
  PageTable pages;
  LargeArray<float> descriptors;
  LargeArray<std::uint32_t> neighbours;  // For each row, the rows of its point's k - 1 nearest.
};

// Computes the rows of a table. Threads may write different tiles concurrently.
class DescriptorWriter {
 public:
  virtual ~DescriptorWriter() = default;
  virtual void write_tile(std::size_t tile) const = 0;
};

// All arguments must outlive the writer.
std::unique_ptr<DescriptorWriter> make_descriptor_writer(PreparedCloud& cloud,
                                                         DescriptorTable& table,
                                                         const Workers& workers);

// Upper bounds in bytes on a table with a row for every point, and on a writer.
std::uint64_t estimate_table_bytes(std::uint64_t points, std::size_t k);
std::uint64_t estimate_writer_bytes(std::uint64_t points, const ColourSpace& space);

}  // namespace pcqa::pointpca
