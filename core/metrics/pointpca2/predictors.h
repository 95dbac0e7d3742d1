#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "core/metrics/metric_descriptor.h"

namespace pcqa::pointpca2 {

constexpr Attribute get_attribute(std::string_view name) {
  return name.starts_with("t_") ? Attribute::kColour : Attribute::kGeometry;
}

constexpr PredictorInfo describe_similarity(std::string_view name, std::string_view meaning,
                                            double damage_weight = 0,
                                            std::optional<double> worst_value = {}) {
  return {.name = name,
          .meaning = meaning,
          .attribute = get_attribute(name),
          .direction = Direction::kHigherIsBetter,
          .perfect_value = 1.0,
          .damage_weight = damage_weight,
          .worst_value = worst_value};
}

constexpr PredictorInfo describe_error(std::string_view name, std::string_view meaning,
                                       double damage_weight = 0) {
  return {.name = name,
          .meaning = meaning,
          .attribute = get_attribute(name),
          .direction = Direction::kLowerIsBetter,
          .perfect_value = 0.0,
          .damage_weight = damage_weight};
}

// The end of an error map's colour scale for lengths, as a fraction of the reference's size.
inline constexpr double kWorstLength = 0.015;

constexpr PredictorInfo describe_length(std::string_view name, std::string_view meaning,
                                        double damage_weight = 0) {
  PredictorInfo info = describe_error(name, meaning, damage_weight);
  info.unit = "length";
  info.worst_value = kWorstLength;
  return info;
}

// A point's offset from the reference centroid. For an exact copy it depends on the cloud.
constexpr PredictorInfo describe_offset(std::string_view name, std::string_view meaning) {
  PredictorInfo info = describe_length(name, meaning);
  info.perfect_value = std::optional<double>();
  return info;
}

// The names are the authors'. x, y and z are the axes of the reference's neighbourhood, from the
// widest to the thinnest, so z is the surface normal.
inline constexpr auto kPredictors = std::to_array<PredictorInfo>({
    describe_similarity("t_mu_y", "similarity of local brightness", 2, 0.8),
    describe_similarity("t_mu_u", "similarity of local blue-yellow tint", 6, 0.8),
    describe_similarity("t_mu_v", "similarity of local red-green tint", 6, 0.8),
    describe_similarity("t_var_y", "similarity of brightness contrast", 0.25),
    describe_similarity("t_var_u", "similarity of blue-yellow contrast"),
    describe_similarity("t_var_v", "similarity of red-green contrast"),
    describe_error("t_cov_y", "mismatch of the brightness pattern", 0.1),
    describe_error("t_cov_u", "mismatch of the blue-yellow pattern"),
    describe_error("t_cov_v", "mismatch of the red-green pattern"),
    describe_similarity("t_varsum", "similarity of total colour contrast"),
    describe_similarity("t_omnivariance", "similarity of colour spread"),
    describe_similarity("t_entropy", "similarity of colour entropy"),
    describe_length("g_pB2pA", "distance to the nearest distorted point", 1 / kWorstLength),
    describe_length("g_vAB2plA_x", "point error along the surface, long axis"),
    describe_length("g_vAB2plA_y", "point error along the surface, short axis"),
    describe_length("g_vAB2plA_z", "point error off the surface"),
    describe_offset("g_pA2plA_y", "reference point's offset from its centroid, short axis"),
    describe_offset("g_pA2plA_z", "roughness of the reference"),
    describe_offset("g_pB2cA", "distorted point's distance from the reference centroid"),
    describe_offset("g_pB2plA_y", "distorted point's offset from that centroid, short axis"),
    describe_offset("g_pB2plA_z", "distorted point's distance from the reference surface"),
    describe_length("g_cB2cA", "shift of the local centroid"),
    describe_length("g_cB2plA_y", "shift of the local centroid, short axis"),
    describe_length("g_cB2plA_z", "shift of the local centroid off the surface"),
    describe_similarity("g_var_x", "similarity of spread along the long axis"),
    describe_similarity("g_var_y", "similarity of spread along the short axis"),
    describe_similarity("g_var_z", "similarity of surface thickness"),
    describe_error("g_cov_x", "mismatch of point layout, long axis"),
    describe_error("g_cov_y", "mismatch of point layout, short axis"),
    describe_error("g_cov_z", "mismatch of surface relief"),
    describe_similarity("g_omnivariance", "similarity of neighbourhood volume"),
    describe_similarity("g_entropy", "similarity of geometric entropy"),
    describe_similarity("g_anisotropy", "similarity of anisotropy"),
    describe_similarity("g_planarity", "similarity of flatness"),
    describe_similarity("g_linearity", "similarity of elongation"),
    describe_similarity("g_surfaceVariation", "similarity of surface variation"),
    describe_similarity("g_sphericity", "similarity of roundness"),
    describe_similarity("g_asim_y", "agreement of the short axes' directions"),
    describe_error("g_parallelity_x", "turn of the long axis"),
    describe_error("g_parallelity_z", "tilt of the surface normal"),
});

}  // namespace pcqa::pointpca2
