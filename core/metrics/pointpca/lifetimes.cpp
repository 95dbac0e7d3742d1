#include "core/metrics/pointpca/lifetimes.h"

namespace pcqa::pointpca {
namespace {

// Records, for each tile, the step of the first box that intersects it. Subtrees whose tiles all
// have a step are skipped, so the time stays near linear even if every box covers the cloud.
class FirstIntersections {
 public:
  explicit FirstIntersections(const CloudIndex& cloud)
      : cloud_(cloud), steps_(cloud.tree().nodes.size(), kUnset) {}

  void add_box(const Aabbf& box, std::uint32_t step) { visit(cloud_.tree().root(), box, step); }
  std::uint32_t get_step(std::size_t tile) const {
    return steps_[&cloud_.get_tile_root(tile) - &cloud_.tree().root()];
  }

 private:
  static constexpr std::uint32_t kUnset = UINT32_MAX;

  // Returns whether all tiles of `node` have a step.
  bool visit(const Node& node, const Aabbf& box, std::uint32_t step) {
    std::uint32_t& recorded = steps_[&node - &cloud_.tree().root()];
    if (recorded != kUnset) return true;
    if (squared_distance(box, node.box) > 0) return false;
    bool is_complete = true;
    if (node.size() > kMaxTilePoints) {
      for (const Node& child : cloud_.tree().children(node)) is_complete &= visit(child, box, step);
    }
    if (is_complete) recorded = step;
    return is_complete;
  }

  const CloudIndex& cloud_;
  std::vector<std::uint32_t> steps_;  // Indexed by node.
};

}  // namespace

std::vector<Lifetime> compute_lifetimes(const CloudIndex& cloud, std::span<const Aabbf> footprints,
                                        std::size_t step_size) {
  FirstIntersections forward(cloud);
  FirstIntersections backward(cloud);
  for (std::size_t i = 0; i < footprints.size(); ++i) {
    const std::size_t mirrored = footprints.size() - 1 - i;
    forward.add_box(footprints[i], i / step_size);
    backward.add_box(footprints[mirrored], mirrored / step_size);
  }
  std::vector<Lifetime> lifetimes(cloud.tile_count());
  for (std::size_t tile = 0; tile < lifetimes.size(); ++tile) {
    lifetimes[tile] = {forward.get_step(tile), backward.get_step(tile)};
  }
  return lifetimes;
}

}  // namespace pcqa::pointpca
