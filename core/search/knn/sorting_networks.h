#pragma once

#include <array>
#include <cstddef>

namespace pcqa {

// A fixed list of compare-and-exchange steps on at most 16 wires.
struct SortingNetwork {
  std::array<std::array<std::size_t, 2>, 64> steps{};
  std::size_t size = 0;

  constexpr void add_comparator(std::size_t low, std::size_t high) { steps[size++] = {low, high}; }
};

// Batcher's odd-even merge sort, for inputs whose runs of `sorted` wires are in order already.
constexpr SortingNetwork make_odd_even_network(std::size_t wires, std::size_t sorted) {
  SortingNetwork network;
  for (std::size_t run = sorted; run < wires; run *= 2) {
    for (std::size_t first = 0; first < wires; first += 2 * run) {
      for (std::size_t i = 0; i < run; ++i) network.add_comparator(first + i, first + i + run);
      for (std::size_t gap = run / 2; gap > 0; gap /= 2) {
        for (std::size_t i = gap; i + gap < 2 * run; ++i) {
          if ((i & gap) != 0) network.add_comparator(first + i, first + i + gap);
        }
      }
    }
  }
  return network;
}

// `network` for inputs whose wires from `wires` on hold the largest value.
constexpr SortingNetwork truncate_network(const SortingNetwork& network, std::size_t wires) {
  SortingNetwork truncated;
  for (std::size_t i = 0; i < network.size; ++i) {
    const auto [low, high] = network.steps[i];
    if (high < wires) truncated.add_comparator(low, high);
  }
  return truncated;
}

// Sorts a bitonic input: one that rises and then falls, or a rotation of that.
constexpr SortingNetwork make_bitonic_network(std::size_t wires) {
  SortingNetwork network;
  for (std::size_t gap = wires / 2; gap > 0; gap /= 2) {
    for (std::size_t i = 0; i < wires; ++i) {
      if ((i & gap) == 0) network.add_comparator(i, i + gap);
    }
  }
  return network;
}

}  // namespace pcqa
