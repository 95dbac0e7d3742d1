#include "core/search/uniform_sample.h"

#include <random>

namespace pcqa {

CloudIndex sample_uniformly(const CloudIndex& cloud, std::size_t count, const Workers& workers) {
  // A fixed stride would fall on the same corner of every leaf. The standard fixes this generator's
  // sequence.
  std::mt19937 jitter;
  const auto& ranks = cloud.tree().ranks;
  Cloud sample;
  sample.points.resize(count);
  for (std::size_t i = 0; i < count; ++i) {
    if (i % 65'536 == 0) workers.check_cancelled();
    const std::size_t begin = i * ranks.size() / count;
    const std::size_t end = (i + 1) * ranks.size() / count;
    sample.points[i] = cloud.points()[ranks[begin + jitter() % (end - begin)]];
  }
  return {merge_duplicates(std::move(sample), workers), SearchBackend::kSimd, workers};
}

}  // namespace pcqa
