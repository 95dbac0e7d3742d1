// A list of points that vectors can scan.
#if defined(PCQA_SEARCH_KNN_CANDIDATE_LIST_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_SEARCH_KNN_CANDIDATE_LIST_INL_H
#undef PCQA_SEARCH_KNN_CANDIDATE_LIST_INL_H
#else
#define PCQA_SEARCH_KNN_CANDIDATE_LIST_INL_H
#endif

#include <array>
#include <cstdint>
#include <span>

#include "core/base/large_array.h"
#include "core/cloud/bounds.h"
#include "core/simd/compress-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// Plain pointers to the columns of a CandidateList, which a loop can keep in registers while it
// stores elsewhere. The payload is each point's slot in the CandidateBuffer.
struct CandidateColumns {
  float *x, *y, *z;
  std::uint32_t* slots;

  HWY_INLINE PointLanes load(std::size_t index) const {
    return {hn::Load(kF32Tag, x + index), hn::Load(kF32Tag, y + index),
            hn::Load(kF32Tag, z + index), hn::Load(kU32Tag, slots + index)};
  }

  HWY_INLINE void store(const PointLanes& points, std::size_t index) const {
    hn::StoreU(points.x, kF32Tag, x + index);
    hn::StoreU(points.y, kF32Tag, y + index);
    hn::StoreU(points.z, kF32Tag, z + index);
    hn::StoreU(points.payload, kU32Tag, slots + index);
  }
};

// Some blocks of a CandidateList. A block is one vector of points.
struct CandidateBlocks {
  CandidateColumns columns;
  std::span<const std::uint32_t> starts;  // The index of each block's first point.

  std::size_t size() const { return starts.size() * kLanes; }  // Includes padding.
};

// Points in any order, as four flat arrays. Points infinitely far away pad incomplete blocks.
class CandidateList {
 public:
  const CandidateColumns& columns() const { return columns_; }

  CandidateBlocks get_all_blocks() const {
    return {columns_, std::span(block_starts_).first(round_up_to_lanes(size_) / kLanes)};
  }

  // Discards the points.
  void reserve(std::size_t count) {
    size_ = 0;
    if (count + 2 * kLanes <= slots_.size()) return;
    const std::size_t capacity = round_up_to_lanes(count + count / 4) + 3 * kLanes;
    coordinates_ = LargeArray<float>(3 * capacity);
    slots_ = LargeArray<std::uint32_t>(capacity);
    float* const x = coordinates_.data();
    columns_ = {x, x + capacity, x + 2 * capacity, slots_.data()};
    while (block_starts_.size() < capacity / kLanes)
      block_starts_.push_back(block_starts_.size() * kLanes);
  }

  // `buffer` is padded to a whole number of vectors.
  void assign(const Point* buffer, std::size_t count) {
    reserve(count);
    const CandidateColumns output = columns_;
    for (std::size_t i = 0; i < count; i += kLanes) {
      PointLanes points = load_points(buffer + i);
      points.payload = hn::Iota(kU32Tag, 0) + hn::Set(kU32Tag, i);
      output.store(points, i);
    }
    pad_and_set_size(count);
  }

  // Keeps the points of `source` that lie in the region.
  template <typename Region>
  HWY_NOINLINE void assign(const CandidateList& source, const Region region) {
    reserve(source.size_);
    const CandidateColumns input = source.columns_;
    const CandidateColumns output = columns_;
    std::size_t count = 0;
    for (std::size_t i = 0, end = source.size_; i < end; i += kLanes) {
      const PointLanes points = input.load(i);
      const LaneCompressor compressor(region.contains(points));
      compressor.store(kF32Tag, points.x, output.x + count);
      compressor.store(kF32Tag, points.y, output.y + count);
      compressor.store(kF32Tag, points.z, output.z + count);
      compressor.store(kU32Tag, points.payload, output.slots + count);
      count += compressor.count();
    }
    pad_and_set_size(count);
  }

 private:
  void pad_and_set_size(std::size_t count) {
    size_ = count;
    columns_.store(broadcast(Point{Aabbf::kInfinity, 0, 0, {}}), count);
  }

  LargeArray<float> coordinates_;
  LargeArray<std::uint32_t> slots_;
  LargeArray<std::uint32_t> block_starts_;
  CandidateColumns columns_{};
  std::size_t size_ = 0;
};

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
