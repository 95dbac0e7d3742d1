#include "core/metrics/pointpca/page_table.h"

#include <algorithm>

namespace pcqa::pointpca {

PageTable::PageTable(const CloudIndex& cloud, std::span<const Lifetime> lifetimes)
    : first_rows_(get_page_count(cloud.points().size())) {
  // A page can span several tiles.
  std::vector<Lifetime> pages(first_rows_.size(), {UINT32_MAX, 0});
  for (std::size_t tile = 0; tile < lifetimes.size(); ++tile) {
    const Node& root = cloud.get_tile_root(tile);
    for (std::size_t page = root.begin / kPageRows; page < get_page_count(root.end); ++page) {
      pages[page] = {std::min(pages[page].first_step, lifetimes[tile].first_step),
                     std::max(pages[page].last_step, lifetimes[tile].last_step)};
    }
  }

  const std::size_t step_count = std::ranges::max(pages, {}, &Lifetime::last_step).last_step + 1;
  std::vector<std::vector<std::uint32_t>> new_pages(step_count), released_rows(step_count);
  for (std::size_t page = 0; page < pages.size(); ++page) {
    new_pages[pages[page].first_step].push_back(page);
  }
  std::vector<std::uint32_t> free_rows;
  for (std::size_t step = 0; step < step_count; ++step) {
    for (const std::uint32_t page : new_pages[step]) {
      if (free_rows.empty()) {
        free_rows.push_back(row_count_);
        row_count_ += kPageRows;
      }
      first_rows_[page] = free_rows.back();
      free_rows.pop_back();
      released_rows[pages[page].last_step].push_back(first_rows_[page]);
    }
    // Reversed, so that consecutive pages tend to get ascending rows.
    free_rows.insert(free_rows.end(), released_rows[step].rbegin(), released_rows[step].rend());
  }
}

}  // namespace pcqa::pointpca
