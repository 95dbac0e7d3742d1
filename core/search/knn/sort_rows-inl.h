// Sorts every lane of an array of vectors at once. No value changes lanes, so there are no shuffles
// and no branches. It is a bitonic sort that takes up to 16 rows through registers at a time.
#if defined(PCQA_SEARCH_KNN_SORT_ROWS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_SEARCH_KNN_SORT_ROWS_INL_H
#undef PCQA_SEARCH_KNN_SORT_ROWS_INL_H
#else
#define PCQA_SEARCH_KNN_SORT_ROWS_INL_H
#endif

#include <bit>
#include <utility>

#include "core/search/knn/sorting_networks.h"
#include "core/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

constexpr std::size_t kMaxSortedRows = 512;

template <typename Row>
HWY_INLINE void compare_exchange(Row& low, Row& high) {
  const Row lower = hn::Min(low, high);
  high = hn::Max(low, high);
  low = lower;
}

// `Net` is a type with a constant `network`; `get_row(wire)` is that wire's row.
template <typename Net, typename GetRow, std::size_t... Wire, std::size_t... Step>
HWY_INLINE void run_steps(const GetRow& get_row, std::index_sequence<Wire...> /*wires*/,
                          std::index_sequence<Step...> /*steps*/) {
  std::array wires{*get_row(Wire)...};
  (compare_exchange(std::get<Net::network.steps[Step][0]>(wires),
                    std::get<Net::network.steps[Step][1]>(wires)),
   ...);
  ((*get_row(Wire) = std::get<Wire>(wires)), ...);
}

template <std::size_t Wires, SortingNetwork Steps>
struct FixedNetwork {
  static constexpr SortingNetwork network = Steps;

  template <typename GetRow>
  static HWY_INLINE void apply_to_rows(const GetRow& get_row) {
    run_steps<FixedNetwork>(get_row, std::make_index_sequence<Wires>(),
                            std::make_index_sequence<Steps.size>());
  }
};

// Sorts each bitonic run of `Run` rows among the first `count`.
template <std::size_t Run, typename Row>
HWY_NOINLINE void sort_bitonic_runs(Row* rows, std::size_t count) {
  constexpr std::size_t kWires = Run <= 16 ? Run : Run / 8;
  constexpr std::size_t kStride = Run / kWires;
  for (Row* run = rows; run < rows + count; run += Run) {
    for (std::size_t i = 0; i < kStride; ++i) {
      FixedNetwork<kWires, make_bitonic_network(kWires)>::apply_to_rows(
          [&](std::size_t wire) { return run + i + wire * kStride; });
    }
  }
  if constexpr (kStride > 1) sort_bitonic_runs<kStride>(rows, count);
}

// The first stage of merging the two sorted halves of `run`, which leaves bitonic runs of `Stride`
// rows. The run has `Wires` strides, of which only the first `Used` are accessed.
template <std::size_t Stride, std::size_t Wires, std::size_t Used, typename Row>
HWY_INLINE void merge_strides(Row* run) {
  for (std::size_t i = 0; i < Stride; ++i) {
    // The i-th row of each stride below is paired with the i-th from the end above.
    FixedNetwork<Used, truncate_network(make_odd_even_network(Wires, Wires / 2),
                                        Used)>::apply_to_rows([&](std::size_t wire) {
      return run + wire * Stride + (wire < Wires / 2 ? i : Stride - 1 - i);
    });
  }
}

// Merges sorted runs of `Run` / 2 rows in pairs, and goes on until one run is left.
template <std::size_t Run, typename Row>
HWY_INLINE void merge_runs(Row* rows, std::size_t count, std::size_t needed_count) {
  if (count <= Run / 2) return;
  constexpr std::size_t kWires = std::min<std::size_t>(Run / 8, 16);
  constexpr std::size_t kStride = Run / kWires;
  const auto pad_rows = [&](std::size_t end) HWY_ATTR {
    for (std::size_t i = count; i < end; ++i) rows[i] = hn::Not(hn::Zero(hn::DFromV<Row>()));
  };
  std::size_t begin = 0;
  for (; begin + Run / 2 < count; begin += Run) {
    if (Run > 32 && count - begin <= Run / 4 * 3) {
      pad_rows(begin + Run / 4 * 3);
      merge_strides<kStride, kWires, kWires / 4 * 3>(rows + begin);
    } else {
      pad_rows(begin + Run);
      merge_strides<kStride, kWires, kWires>(rows + begin);
    }
    // Rows beyond `needed_count` stay beyond it in later merges, whatever their order.
    if (Run > 64)
      sort_bitonic_runs<kStride>(rows + begin, std::min({Run, count - begin, needed_count}));
  }
  if (Run <= 64) sort_bitonic_runs<kStride>(rows, std::min(begin, count));
  if constexpr (Run < kMaxSortedRows) merge_runs<2 * Run>(rows, count, needed_count);
}

// Sorts at least the lowest `needed_count` rows of each lane, and leaves the others after them.
// `count` is a multiple of 16, and `rows` has capacity up to the next power of two.
template <typename Row>
HWY_NOINLINE void sort_rows(Row* rows, std::size_t count, std::size_t needed_count) {
  for (Row* run = rows; run < rows + count; run += 16) {
    FixedNetwork<16, make_odd_even_network(16, 1)>::apply_to_rows(
        [&](std::size_t wire) { return run + wire; });
  }
  merge_runs<32>(rows, count, needed_count);
}

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
