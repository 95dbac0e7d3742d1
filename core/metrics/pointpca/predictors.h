#pragma once

#include <array>

#include "core/metrics/metric_descriptor.h"

namespace pcqa::pointpca {

inline constexpr std::size_t kGeometryDescriptors = 15;
inline constexpr std::size_t kColourDescriptors = 8;
inline constexpr std::size_t kDescriptors = kGeometryDescriptors + kColourDescriptors;

// Every predictor is a relative difference: 0 for an exact copy, and higher for more distortion.
constexpr PredictorInfo describe_difference(std::string_view name, std::string_view meaning,
                                            Attribute attribute = Attribute::kGeometry) {
  return {name, meaning, attribute, Direction::kLowerIsBetter, 0.0};
}

// The names are the authors': each descriptor's local mean, then its local standard deviation.
inline constexpr auto kPredictors = std::to_array<PredictorInfo>({
    describe_difference("mean_g_eigval1", "change in spread along the long axis"),
    describe_difference("mean_g_eigval2", "change in spread along the short axis"),
    describe_difference("mean_g_eigval3", "change in surface thickness"),
    describe_difference("mean_g_sum_eigvals", "change in total spread"),
    describe_difference("mean_g_linearity", "change in elongation"),
    describe_difference("mean_g_planarity", "change in flatness"),
    describe_difference("mean_g_sphericity", "change in roundness"),
    describe_difference("mean_g_anisotropy", "change in anisotropy"),
    describe_difference("mean_g_omnivariance", "change in region volume"),
    describe_difference("mean_g_eigenentropy", "change in geometric entropy"),
    describe_difference("mean_g_surface_variation", "change in surface variation"),
    describe_difference("mean_g_roughness", "change in roughness"),
    describe_difference("mean_g_parallelity_x", "change in the normal's tilt from x"),
    describe_difference("mean_g_parallelity_y", "change in the normal's tilt from y"),
    describe_difference("mean_g_parallelity_z", "change in the normal's tilt from z"),
    describe_difference("mean_t_R", "change in red (the first channel)", Attribute::kColour),
    describe_difference("mean_t_G", "change in green (the second channel)", Attribute::kColour),
    describe_difference("mean_t_B", "change in blue (the third channel)", Attribute::kColour),
    describe_difference("mean_t_eigval1", "change in main colour contrast", Attribute::kColour),
    describe_difference("mean_t_eigval2", "change in second colour contrast", Attribute::kColour),
    describe_difference("mean_t_eigval3", "change in third colour contrast", Attribute::kColour),
    describe_difference("mean_t_sum_eigvals", "change in total colour contrast",
                        Attribute::kColour),
    describe_difference("mean_t_eigenentropy", "change in colour entropy", Attribute::kColour),
    describe_difference("std_g_eigval1", "change in the unevenness of spread along the long axis"),
    describe_difference("std_g_eigval2", "change in the unevenness of spread along the short axis"),
    describe_difference("std_g_eigval3", "change in the unevenness of surface thickness"),
    describe_difference("std_g_sum_eigvals", "change in the unevenness of total spread"),
    describe_difference("std_g_linearity", "change in the unevenness of elongation"),
    describe_difference("std_g_planarity", "change in the unevenness of flatness"),
    describe_difference("std_g_sphericity", "change in the unevenness of roundness"),
    describe_difference("std_g_anisotropy", "change in the unevenness of anisotropy"),
    describe_difference("std_g_omnivariance", "change in the unevenness of region volume"),
    describe_difference("std_g_eigenentropy", "change in the unevenness of geometric entropy"),
    describe_difference("std_g_surface_variation", "change in the unevenness of surface variation"),
    describe_difference("std_g_roughness", "change in the unevenness of roughness"),
    describe_difference("std_g_parallelity_x",
                        "change in the unevenness of the normal's tilt from x"),
    describe_difference("std_g_parallelity_y",
                        "change in the unevenness of the normal's tilt from y"),
    describe_difference("std_g_parallelity_z",
                        "change in the unevenness of the normal's tilt from z"),
    describe_difference("std_t_R", "change in the unevenness of red (the first channel)",
                        Attribute::kColour),
    describe_difference("std_t_G", "change in the unevenness of green (the second channel)",
                        Attribute::kColour),
    describe_difference("std_t_B", "change in the unevenness of blue (the third channel)",
                        Attribute::kColour),
    describe_difference("std_t_eigval1", "change in the unevenness of main colour contrast",
                        Attribute::kColour),
    describe_difference("std_t_eigval2", "change in the unevenness of second colour contrast",
                        Attribute::kColour),
    describe_difference("std_t_eigval3", "change in the unevenness of third colour contrast",
                        Attribute::kColour),
    describe_difference("std_t_sum_eigvals", "change in the unevenness of total colour contrast",
                        Attribute::kColour),
    describe_difference("std_t_eigenentropy", "change in the unevenness of colour entropy",
                        Attribute::kColour),
});
static_assert(kPredictors.size() == 2 * kDescriptors);

}  // namespace pcqa::pointpca
