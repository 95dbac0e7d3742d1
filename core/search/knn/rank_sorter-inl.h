// Sorts a few thousand ranks, by counting the bits before each one in a bitmap of their range.
#if defined(PCQA_SEARCH_KNN_RANK_SORTER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_SEARCH_KNN_RANK_SORTER_INL_H
#undef PCQA_SEARCH_KNN_RANK_SORTER_INL_H
#else
#define PCQA_SEARCH_KNN_RANK_SORTER_INL_H
#endif

#include <hwy/contrib/sort/vqsort.h>

#include <bit>
#include <cstdint>
#include <span>

#include "core/base/large_array.h"
#include "core/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

class RankSorter {
 public:
  // Stores the distinct `ranks` in `sorted`, and replaces each with its position there. Their
  // number is a multiple of kLanes.
  HWY_NOINLINE void replace_with_positions(std::span<std::uint32_t> ranks,
                                           LargeArray<std::uint32_t>& sorted) {
    sorted.clear();
    if (ranks.empty()) return;
    VecU32 lowest = hn::Set(kU32Tag, UINT32_MAX);
    VecU32 highest = hn::Zero(kU32Tag);
    for (std::size_t i = 0; i < ranks.size(); i += kLanes) {
      lowest = hn::Min(lowest, hn::LoadU(kU32Tag, &ranks[i]));
      highest = hn::Max(highest, hn::LoadU(kU32Tag, &ranks[i]));
    }
    const std::size_t first_word = hn::GetLane(hn::MinOfLanes(kU32Tag, lowest)) / kWordBits;
    const std::size_t word_count =
        hn::GetLane(hn::MaxOfLanes(kU32Tag, highest)) / kWordBits + 1 - first_word;
    if (word_count > kMaxWordsPerRank * ranks.size()) return sort_by_comparison(ranks, sorted);

    words_.assign(word_count, 0);
    counts_.resize(word_count);
    std::uint64_t* const words = words_.data();
    std::uint32_t* const counts = counts_.data();
#pragma GCC unroll 4
    for (const std::uint32_t rank : ranks)
      words[rank / kWordBits - first_word] |= std::uint64_t{1} << rank % kWordBits;
    std::uint32_t total = 0;
#pragma GCC unroll 4
    for (std::size_t i = 0; i < word_count; ++i) {
      total += std::popcount(words[i]);
      counts[i] = total;
    }
    sorted.resize(total);
    std::uint32_t* const output = sorted.data();
#pragma GCC unroll 4
    for (std::uint32_t& entry : ranks) {
      const std::uint32_t rank = entry;
      const std::size_t word = rank / kWordBits - first_word;
      const std::uint32_t position = counts[word] - std::popcount(words[word] >> rank % kWordBits);
      output[position] = rank;
      entry = position;
    }
  }

 private:
  static constexpr std::uint32_t kWordBits = 64;
  static constexpr std::size_t kMaxWordsPerRank = 4;  // A longer bitmap is slower than a sort.

  void sort_by_comparison(std::span<std::uint32_t> ranks, LargeArray<std::uint32_t>& sorted) {
    words_.resize(ranks.size());
    for (std::size_t i = 0; i < ranks.size(); ++i) words_[i] = std::uint64_t{ranks[i]} << 32 | i;
    sort_(words_.data(), words_.size(), hwy::SortAscending());
    for (const std::uint64_t word : words_) {
      if (sorted.empty() || sorted.back() != word >> 32) sorted.push_back(word >> 32);
      ranks[word & UINT32_MAX] = sorted.size() - 1;
    }
  }

  hwy::Sorter sort_;
  LargeArray<std::uint64_t> words_;
  LargeArray<std::uint32_t> counts_;  // The set bits up to the end of each word.
};

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
