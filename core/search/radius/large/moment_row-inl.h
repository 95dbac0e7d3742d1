// The moments of one set of points, side by side, so that a few vector operations add two sets.
#if defined(PCQA_SEARCH_RADIUS_LARGE_MOMENT_ROW_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_SEARCH_RADIUS_LARGE_MOMENT_ROW_INL_H
#undef PCQA_SEARCH_RADIUS_LARGE_MOMENT_ROW_INL_H
#else
#define PCQA_SEARCH_RADIUS_LARGE_MOMENT_ROW_INL_H
#endif

#include <array>

#include "core/math/moments-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// The count, the nine moments of position, the nine of colour, and a 0.
constexpr std::size_t kRowValues = 20;
struct alignas(32) MomentRow : std::array<double, kRowValues> {};

// A row in registers.
class RowAccumulator {
 public:
  HWY_INLINE explicit RowAccumulator(const MomentRow& row) {
    for_each_part([&](Part& part, std::size_t i) HWY_ATTR { part = hn::Load(kPart, &row[i]); });
  }

  HWY_INLINE void store(MomentRow& row) {
    for_each_part([&](Part& part, std::size_t i) HWY_ATTR { hn::Store(part, kPart, &row[i]); });
  }

  HWY_INLINE void add(const MomentRow& row) {
    for_each_part([&](Part& part, std::size_t i)
                      HWY_ATTR { part = part + hn::Load(kPart, &row[i]); });
  }

  // Subtracts first, so that equal values add exactly nothing.
  HWY_INLINE void add_difference(const MomentRow& more, const MomentRow& less) {
    for_each_part([&](Part& part, std::size_t i) HWY_ATTR {
      part = part + (hn::Load(kPart, &more[i]) - hn::Load(kPart, &less[i]));
    });
  }

  // Adds each lane's offsets of position and colour in turn, and stores the sum after each.
  HWY_INLINE void add_lanes(const Vec3F64& p, const Vec3F64& c, MomentRow* sums) {
    std::array<Quads, kRowValues / 4> quads;
    store_interleaved(1.0, p.x, p.y, p.z, quads[0]);
    store_interleaved(p.x * p.x, p.x * p.y, p.x * p.z, p.y * p.y, quads[1]);
    store_interleaved(p.y * p.z, p.z * p.z, c.x, c.y, quads[2]);
    store_interleaved(c.z, c.x * c.x, c.x * c.y, c.x * c.z, quads[3]);
    store_interleaved(c.y * c.y, c.y * c.z, c.z * c.z, 0.0, quads[4]);
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      for_each_part([&](Part& part, std::size_t i) HWY_ATTR {
        part = part + hn::LoadU(kPart, &quads[i / 4][4 * lane + i % 4]);
      });
      store(sums[lane]);
    }
  }

 private:
  static constexpr hn::CappedTag<double, 4> kPart{};
  static constexpr std::size_t kStep = hn::MaxLanes(kPart);
  using Part = hn::Vec<decltype(kPart)>;
  using Quads = std::array<double, 4 * kLanes>;

  template <typename Visit>
  HWY_INLINE void for_each_part(const Visit& visit) {
#pragma GCC unroll 20
    for (std::size_t i = 0; i < parts_.size(); ++i) visit(parts_[i], i * kStep);
  }

  static HWY_INLINE void store_interleaved(const VecF64& a, const VecF64& b, const VecF64& c,
                                           const VecF64& d, Quads& out) {
    hn::StoreInterleaved4(a.low, b.low, c.low, d.low, kF64HalfTag, out.data());
    hn::StoreInterleaved4(a.high, b.high, c.high, d.high, kF64HalfTag, &out[kLanes / 2 * 4]);
  }

  std::array<Part, kRowValues / kStep> parts_;
};

// Consecutive rows, one in each lane.
struct RowLanes {
  VecF64 count;
  Moments<VecF64> position;
  Moments<VecF64> colour;

  HWY_INLINE explicit RowLanes(const MomentRow* rows)
      : count(load_column(rows, 0)),
        position(load_moments(rows, 1)),
        colour(load_moments(rows, 10)) {}

 private:
  static HWY_INLINE VecF64 load_column(const MomentRow* rows, std::size_t i) {
    std::array<double, kLanes> values;
    for (std::size_t lane = 0; lane < kLanes; ++lane) values[lane] = rows[lane][i];
    return {hn::LoadU(kF64HalfTag, values.data()), hn::LoadU(kF64HalfTag, &values[kLanes / 2])};
  }

  static HWY_INLINE Moments<VecF64> load_moments(const MomentRow* rows, std::size_t first) {
    const auto at = [&](std::size_t i) HWY_ATTR { return load_column(rows, first + i); };
    return {{at(0), at(1), at(2)}, {at(3), at(4), at(5), at(6), at(7), at(8)}};
  }
};

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
