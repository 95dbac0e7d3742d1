#pragma once

#include <span>

namespace pcqa {

// Replaces each of `values` by its hyperbolic tangent, with an absolute error under 1e-15.
void apply_vector_tanh(std::span<double> values);

}  // namespace pcqa
