// The device's searches against brute force. It runs under the emulator and on a GPU.
#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <vector>

#include "core/cuda/device.h"
#include "core/cuda/kernels/bvh.h"
#include "core/cuda/kernels/knn.h"
#include "core/cuda/kernels/ties.h"
#include "core/search/distance.h"
#include "tests/unit/support/data.h"
#include "tests/unit/support/degenerate_clouds.h"

namespace pcqa::gpu {
namespace {

using Ranks = std::vector<std::uint32_t>;

constexpr std::size_t kShapeCount = test::kDegenerateShapes.size();

MergedCloud make_merged_cloud(std::size_t shape, std::size_t count, unsigned seed) {
  return merge_duplicates(test::make_degenerate_cloud(shape, count, seed), test::get_workers());
}

class CudaSearch : public testing::Test {
 protected:
  void run_job(const std::function<void(Job&)>& work) {
    device_.run_job({}, 0, test::get_workers(), work);
  }

  static DeviceCloud index_cloud(Job& job, const MergedCloud& cloud) {
    DeviceCloud indexed;
    indexed.points = job.upload(cloud.points.data(), cloud.points.size());
    build_bvh(job, indexed);
    return indexed;
  }

  template <typename T>
  static std::vector<T> download_array(Job& job, const DeviceArray<T>& array) {
    std::vector<T> values(array.size());
    job.download(array.data(), values.size(), values.data());
    return values;
  }

  void expect_brute_force_neighbours(const MergedCloud& target, const MergedCloud& queries,
                                     std::uint32_t k) {
    run_job([&](Job& job) {
      const DeviceCloud device_target = index_cloud(job, target);
      const DeviceCloud device_queries = index_cloud(job, queries);
      const auto lists = job.allocate<std::uint32_t>(queries.points.size() * k);
      find_nearest_neighbours(job, device_target.bvh, device_queries.bvh.points,
                              queries.points.size(), k, lists.data());
      const Ranks actual = download_array(job, lists);
      auto row = actual.begin();
      std::vector<NeighbourKey> keys(target.points.size());
      for (const RankedPoint& query : download_array(job, device_queries.bvh_points)) {
        for (std::uint32_t rank = 0; rank < keys.size(); ++rank) {
          keys[rank] = make_neighbour_key(
              squared_distance(target.points[rank], queries.points[query.rank]), rank);
        }
        std::partial_sort(keys.begin(), keys.begin() + k, keys.end());
        Ranks expected(k);
        for (std::uint32_t j = 0; j < k; ++j) expected[j] = get_rank(keys[j]);
        ASSERT_EQ(Ranks(row, row + k), expected) << "query " << query.rank;
        row += k;
      }
    });
  }

  // Returns the largest number of ties, before the limit applies.
  std::size_t expect_brute_force_ties(const MergedCloud& target, const MergedCloud& queries) {
    std::size_t max_tie_count = 0;
    run_job([&](Job& job) {
      const DeviceCloud device_target = index_cloud(job, target);
      const DeviceCloud device_queries = index_cloud(job, queries);
      const auto lists = job.allocate_filled<TieList>(queries.points.size(), 0);
      find_ties(job, device_target.bvh, device_queries.bvh, lists.data());
      const std::vector<TieList> actual = download_array(job, lists);
      auto list = actual.begin();
      for (const RankedPoint& query : download_array(job, device_queries.bvh_points)) {
        Ranks expected;
        double nearest = INFINITY;
        for (std::uint32_t rank = 0; rank < target.points.size(); ++rank) {
          const double distance =
              precise_squared_distance(target.points[rank], queries.points[query.rank]);
          if (distance < nearest) expected.clear();
          nearest = std::min(nearest, distance);
          if (distance == nearest) expected.push_back(rank);
        }
        max_tie_count = std::max(max_tie_count, expected.size());
        expected.resize(std::min<std::size_t>(expected.size(), 30));
        ASSERT_EQ(Ranks(list->ranks, list->ranks + list->count), expected)
            << "query " << query.rank;
        ++list;
      }
    });
    return max_tie_count;
  }

 private:
  Device device_{0, {.chunk_size = 50}};
};

TEST_F(CudaSearch, EqualsBruteForceForEveryPairOfDegenerateShapes) {
  std::size_t max_tie_count = 0;
  for (std::size_t to = 0; to < kShapeCount; ++to) {
    const MergedCloud target = make_merged_cloud(to, 1300, 1);
    for (std::size_t from = 0; from < kShapeCount; ++from) {
      SCOPED_TRACE(std::string(test::kDegenerateShapes[from]) + " in " +
                   test::kDegenerateShapes[to]);
      const MergedCloud queries = make_merged_cloud(from, from == to ? 300 : 20, 2);
      expect_brute_force_neighbours(target, queries, 81);
      max_tie_count = std::max(max_tie_count, expect_brute_force_ties(target, queries));
    }
  }
  EXPECT_GT(max_tie_count, 30);
}

TEST_F(CudaSearch, EqualsBruteForceAtTheLimitsOfEachBuffer) {
  const MergedCloud target = make_merged_cloud(0, 1500, 1);
  for (const std::uint32_t k : {1, 3, 32, 33, 96, 97, 256}) {
    SCOPED_TRACE(k);
    expect_brute_force_neighbours(target, make_merged_cloud(1, 70, 2), k);
  }
}

TEST_F(CudaSearch, EqualsBruteForceAtTheLimitsOfEachTreeHeight) {
  for (const std::uint32_t count : {1, 31, 32, 33, 81, 1024, 1025, 32'769}) {
    SCOPED_TRACE(count);
    const MergedCloud target = make_merged_cloud(3, count, 1);
    const MergedCloud queries = make_merged_cloud(3, 40, 2);
    expect_brute_force_neighbours(target, queries, std::min(count, 81U));
    expect_brute_force_ties(target, queries);
  }
}

TEST_F(CudaSearch, LeavesStayCompactBesideAFarOutlier) {
  const auto compute_median_leaf_size = [&](const MergedCloud& cloud) {
    std::vector<float> sizes;
    run_job([&](Job& job) {
      for (const BvhNode& node : download_array(job, index_cloud(job, cloud).bvh_nodes)) {
        sizes.push_back(std::sqrt(squared_length(node.max - node.min)));
      }
    });
    std::ranges::sort(sizes);
    return sizes[sizes.size() / 2];
  };
  Cloud cloud = test::make_degenerate_cloud(3, 8000, 1);
  const float expected = compute_median_leaf_size(merge_duplicates(cloud, test::get_workers()));
  cloud.points.push_back({1e30F, 0, 0, {}});
  cloud.points.push_back({0, -1e12F, 0, {}});
  EXPECT_LT(compute_median_leaf_size(merge_duplicates(cloud, test::get_workers())), 1.2 * expected);
}

}  // namespace
}  // namespace pcqa::gpu
