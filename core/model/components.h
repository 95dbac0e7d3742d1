#pragma once

#include <cstdint>
#include <span>

namespace pcqa {

namespace v1 {
class ModelComponent;
}

// Adds the component's weighted output for each row of `inputs` to that row's element of `sums`.
// `inputs` is row-major, with at most kMaxBatchRows rows.
void accumulate_component(const v1::ModelComponent& component, std::span<const double> inputs,
                          std::span<double> sums);

// The approximate cost of one row, in multiply-adds.
std::int64_t estimate_component_cost(const v1::ModelComponent& component);

}  // namespace pcqa
