#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/search/cloud_index.h"

namespace pcqa::pointpca {

// The steps of a sweep during which a tile's rows are needed, both inclusive.
struct Lifetime {
  std::uint32_t first_step;
  std::uint32_t last_step;
};

// Maps a cloud's tree indices to the rows of a table. A page is a run of consecutive tree indices.
// Pages whose lifetimes do not overlap may have the same rows.
class PageTable {
 public:
  static constexpr std::uint32_t kPageRows = 32;

  PageTable() = default;
  // `lifetimes` has an element for each tile of `cloud`.
  PageTable(const CloudIndex& cloud, std::span<const Lifetime> lifetimes);

  static constexpr std::size_t get_page_count(std::size_t points) {
    return (points + kPageRows - 1) / kPageRows;
  }

  std::size_t row_count() const { return row_count_; }
  std::uint32_t get_row(std::uint32_t tree_index) const {
    return first_rows_[tree_index / kPageRows] + tree_index % kPageRows;
  }

 private:
  std::vector<std::uint32_t> first_rows_;  // Indexed by page.
  std::size_t row_count_ = 0;
};

}  // namespace pcqa::pointpca
