// Stream compaction: stores the lanes of a vector that a mask selects.
#if defined(PCQA_SIMD_COMPRESS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_SIMD_COMPRESS_INL_H
#undef PCQA_SIMD_COMPRESS_INL_H
#else
#define PCQA_SIMD_COMPRESS_INL_H
#endif

#include <array>
#include <cstdint>
#include <span>

#include "core/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// For each mask, the indices of the lanes that it selects.
template <std::size_t Lanes, typename Index = std::int32_t>
alignas(64) constexpr auto kSelectedLanes = [] {
  std::array<std::array<Index, Lanes>, 1 << Lanes> table{};
  for (std::size_t mask = 0; mask < table.size(); ++mask) {
    for (std::size_t lane = 0, count = 0; lane < Lanes; ++lane) {
      if ((mask >> lane & 1) != 0) table[mask][count++] = static_cast<Index>(lane);
    }
  }
  return table;
}();

// Stores `first` plus the index of each set bit, and up to 8 other values. Returns the bit count.
HWY_INLINE std::size_t expand_mask_bits(std::span<const std::uint8_t> masks, std::uint16_t first,
                                        std::uint16_t* indices) {
  const hn::FixedTag<std::uint16_t, 8> tag;
  auto base = hn::Set(tag, first);
  std::size_t count = 0;
#pragma GCC unroll 2
  for (const std::uint8_t mask : masks) {
    hn::StoreU(base + hn::Load(tag, kSelectedLanes<8, std::uint16_t>[mask].data()), tag,
               indices + count);
    base = base + hn::Set(tag, 8);
    count += hwy::PopCount(mask);
  }
  return count;
}

// Applies one mask to any number of vectors.
class LaneCompressor {
 public:
  LaneCompressor() = default;
  HWY_INLINE explicit LaneCompressor(MaskF32 mask) : mask_(mask) {
    if constexpr (kUsesTable) {
      std::uint8_t bits = 0;
      hn::StoreMaskBits(kF32Tag, mask, &bits);
      bits_ = bits;
    }
  }

  HWY_INLINE std::size_t count() const {
    return kUsesTable ? hwy::PopCount(bits_) : hn::CountTrue(kF32Tag, mask_);
  }

  // Stores the selected lanes contiguously, and may write a whole vector. Highway 1.0.3's
  // CompressStore is very slow on Zen 4, and below AVX-512 its Compress copies a table on each call
  // under GCC.
  template <typename Tag>
  HWY_INLINE void store(Tag tag, hn::Vec<Tag> values, hn::TFromD<Tag>* out) const {
    constexpr std::size_t kCount = hn::MaxLanes(Tag());
    if constexpr (kUsesTable) {
      const auto lanes = hn::SetTableIndices(tag, kSelectedLanes<kCount>[bits_].data());
      hn::StoreU(hn::TableLookupLanes(values, lanes), tag, out);
    } else {
      hn::StoreU(hn::Compress(values, hn::RebindMask(tag, mask_)), tag, out);
    }
  }

 private:
  static constexpr bool kUsesTable = kLanes == 4 || kLanes == 8;

  MaskF32 mask_;
  std::uint32_t bits_ = 0;  // `mask_`, if kUsesTable. Extracting it early hides the latency.
};

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
