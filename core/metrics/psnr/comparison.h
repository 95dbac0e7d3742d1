#pragma once

#include <cstdint>

#include "core/metrics/metric.h"
#include "core/metrics/psnr/options.h"

namespace pcqa::psnr {

// Whether D2 and reflectance are measured.
bool has_point_to_plane(const MetricInput& input, const Options& options);
bool has_reflectance(const MetricInput& input);

// Computes the errors in both directions on the CPU.
Comparison compare_clouds(const MetricInput& input, const Options& options, const Workers& workers);

// An upper bound in bytes on the memory that compare_clouds allocates or requests of the clouds.
std::uint64_t estimate_comparison_bytes(std::uint64_t reference_points,
                                        std::uint64_t distorted_points, const Options& options);

}  // namespace pcqa::psnr
