// Keys of 32 bits, with a candidate's distance from a query above its slot. Slots follow ranks, so
// sorting the keys applies the tie rule.
#if defined(PCQA_SEARCH_KNN_KEY_ENCODERS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_SEARCH_KNN_KEY_ENCODERS_INL_H
#undef PCQA_SEARCH_KNN_KEY_ENCODERS_INL_H
#else
#define PCQA_SEARCH_KNN_KEY_ENCODERS_INL_H
#endif

#include <bit>
#include <cmath>

#include "core/simd/compress-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// A shell is a range of squared distances from a query: from a low end, which no candidate is
// below, up to and including `depth` more.
struct KeysInShell {
  VecU32 keys;
  LaneCompressor inside;
};

constexpr int kFractionBits = 23;  // Of a float.

// For shells from 0, up to `depth`. The distance is rounded to the key's remaining bits.
class RoundedKeyEncoder {
 public:
  static constexpr int kMinSlotBits = 9;  // They shift a float's sign and exponent out of the key.

  RoundedKeyEncoder(float depth, int slot_bits) : slot_bits_(slot_bits) {
    constexpr std::uint32_t kExponent = 0x7F80'0000;
    const std::uint32_t exponent = std::bit_cast<std::uint32_t>(depth * 1.001F) & kExponent;
    bias_ = std::bit_cast<float>(exponent + ((slot_bits - 8U) << kFractionBits));
  }

  // Distances are multiples of the step between floats at the low end, and maybe of 1 too.
  bool is_lossless(float low, bool has_integer_coordinates) const {
    return bias_ <= low || (has_integer_coordinates && bias_ <= 1 << kFractionBits);
  }

  static HWY_INLINE VecF32 get_limit(float depth) { return broadcast(depth); }

  HWY_INLINE KeysInShell encode_keys(const PointLanes& points, const PointLanes& query,
                                     VecF32 /*low*/, VecF32 limit) const {
    return encode_offsets(points.squared_distance(query), points.payload, limit);
  }

 protected:
  HWY_INLINE KeysInShell encode_offsets(VecF32 offsets, VecU32 slots, VecF32 limit) const {
    const VecU32 rounded = hn::BitCast(kU32Tag, offsets + broadcast(bias_));
    return {(rounded << hn::Set(kU32Tag, slot_bits_)) | slots, LaneCompressor(offsets <= limit)};
  }

 private:
  int slot_bits_;
  float bias_;  // A power of two. Adding it leaves the rounded depth at the bottom of the float.
};

// The same for any shell: the key holds the offset from its low end.
class ShellKeyEncoder : public RoundedKeyEncoder {
 public:
  explicit ShellKeyEncoder(const RoundedKeyEncoder& base) : RoundedKeyEncoder(base) {}

  HWY_INLINE KeysInShell encode_keys(const PointLanes& points, const PointLanes& query, VecF32 low,
                                     VecF32 limit) const {
    return encode_offsets(points.squared_distance(query) - low, points.payload, limit);
  }
};

// For integer coordinates and a thin shell from 0, at about half the cost. One float holds the
// squared distance exactly, with the slot in its fractional bits.
class IntegerKeyEncoder {
 public:
  IntegerKeyEncoder(float depth, int slot_bits)
      : bias_(static_cast<float>(1 << (kFractionBits - slot_bits))),
        end_(bias_ + std::floor(depth) + 1) {}

  bool is_representable() const { return end_ <= 2 * bias_; }

  HWY_INLINE VecF32 get_limit(float depth) const {
    return broadcast(bias_ + 1) + hn::Floor(broadcast(depth));
  }

  HWY_INLINE KeysInShell encode_keys(const PointLanes& points, const PointLanes& query,
                                     VecF32 /*low*/, VecF32 limit) const {
    const VecF32 x = points.x - query.x;
    const VecF32 y = points.y - query.y;
    const VecF32 z = points.z - query.z;
    const VecF32 slot = hn::BitCast(kF32Tag, points.payload) | broadcast(bias_);
    const VecF32 key = hn::MulAdd(x, x, hn::MulAdd(y, y, hn::MulAdd(z, z, slot)));
    return {hn::BitCast(kU32Tag, key), LaneCompressor(key < limit)};
  }

 private:
  float bias_;
  float end_;
};

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
