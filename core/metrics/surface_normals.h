#pragma once

#include <cstdint>
#include <span>

#include "core/metrics/normal_rules.h"
#include "core/search/cloud_index.h"

namespace pcqa {

// A normal for each point: the file's, unnormalised, or else an estimate from the 12 nearest.
class SurfaceNormals {
 public:
  // `cloud` must outlive this object.
  SurfaceNormals(const CloudIndex& cloud, const Workers& workers);

  // By rank.
  std::span<const Normal> normals() const {
    return merged_normals_.empty() ? file_normals_ : merged_normals_;
  }
  std::size_t estimated_count() const { return estimated_count_; }

 private:
  std::span<const Normal> file_normals_;
  std::size_t estimated_count_;
  LargeArray<Normal> merged_normals_;  // Empty if every normal in the file is valid.
};

}  // namespace pcqa
