#include "core/engine/attach_normals.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/base/error.h"
#include "core/cloud/deduplicate.h"
#include "core/cloud/rank_lookup.h"
#include "core/cloud/rebase_origin.h"

namespace pcqa {

void attach_normals(Cloud& reference, Cloud source, const Workers& workers) {
  if (source.normals.empty()) throw InputError("the normals file has no normals (nx, ny, nz)");
  rebase_origin(source, reference.origin, workers);
  if (std::ranges::equal(reference.points, source.points, {}, get_position, get_position)) {
    reference.normals = std::move(source.normals);
    return;
  }

  const MergedCloud sorted = merge_duplicates(std::move(source), workers);
  const LargeArray<std::uint32_t> ranks = find_ranks(reference.points, sorted.points, workers);
  if (const auto missing = std::ranges::find(ranks, kNoRank); missing != ranks.end()) {
    const Vec3d position = get_file_position(reference, missing - ranks.begin());
    throw InputError(fmt::format(
        "the normals file must have the reference's positions, but lacks {} of them, such as ({})",
        std::ranges::count(ranks, kNoRank), fmt::join(position, ", ")));
  }
  reference.normals.resize(ranks.size());
  std::ranges::transform(ranks, reference.normals.begin(),
                         [&](std::uint32_t rank) { return sorted.normals[rank]; });
}

}  // namespace pcqa
