#pragma once

#include <array>
#include <limits>

#include "core/metrics/metric_descriptor.h"

namespace pcqa::psnr {

constexpr PredictorInfo describe_error(std::string_view name, std::string_view label,
                                       std::string_view meaning, Attribute attribute,
                                       std::string_view unit = {}) {
  return {name, meaning, attribute, Direction::kLowerIsBetter, 0.0, label, unit};
}

constexpr PredictorInfo describe_psnr(std::string_view name, std::string_view label,
                                      std::string_view meaning, Attribute attribute,
                                      bool is_primary = false) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  return {name, meaning, attribute, Direction::kHigherIsBetter, kInfinity, label, "dB", is_primary};
}

inline constexpr std::string_view kOverReference = "from the reference to the distorted cloud";
inline constexpr std::string_view kOverDistorted = "from the distorted cloud to the reference";

inline constexpr auto kPredictors = std::to_array<PredictorInfo>({
    describe_error("d1_mse", "D1 MSE", "mean squared distance from point to point",
                   Attribute::kGeometry),
    describe_psnr("d1_psnr", "D1 PSNR", "point-to-point PSNR, in dB", Attribute::kGeometry, true),
    describe_error("d2_mse", "D2 MSE", "mean squared distance from point to plane",
                   Attribute::kGeometry),
    describe_psnr("d2_psnr", "D2 PSNR", "point-to-plane PSNR, in dB", Attribute::kGeometry, true),
    describe_psnr("d1_hausdorff_psnr", "D1 Hausdorff PSNR",
                  "point-to-point PSNR of the worst point, in dB", Attribute::kGeometry),
    describe_psnr("d2_hausdorff_psnr", "D2 Hausdorff PSNR",
                  "point-to-plane PSNR of the worst point, in dB", Attribute::kGeometry),
    describe_psnr("y_psnr", "Y PSNR", "PSNR of brightness, in dB", Attribute::kColour, true),
    describe_psnr("cb_psnr", "Cb PSNR", "PSNR of the blue-yellow tint, in dB", Attribute::kColour,
                  true),
    describe_psnr("cr_psnr", "Cr PSNR", "PSNR of the red-green tint, in dB", Attribute::kColour,
                  true),
    describe_psnr("yuv_psnr", "YUV PSNR", "(6 Y + Cb + Cr) / 8, in dB", Attribute::kColour, true),
    describe_error("y_mse", "Y MSE", "mean squared error of Y", Attribute::kColour),
    describe_error("cb_mse", "Cb MSE", "mean squared error of Cb", Attribute::kColour),
    describe_error("cr_mse", "Cr MSE", "mean squared error of Cr", Attribute::kColour),
    describe_psnr("red_hausdorff_psnr", "Red Hausdorff PSNR",
                  "PSNR of red at the worst point, in dB", Attribute::kColour),
    describe_psnr("green_hausdorff_psnr", "Green Hausdorff PSNR",
                  "PSNR of green at the worst point, in dB", Attribute::kColour),
    describe_psnr("blue_hausdorff_psnr", "Blue Hausdorff PSNR",
                  "PSNR of blue at the worst point, in dB", Attribute::kColour),
    describe_error("reflectance_mse", "Reflectance MSE", "mean squared error of reflectance",
                   Attribute::kReflectance),
    describe_psnr("reflectance_psnr", "Reflectance PSNR", "PSNR of reflectance, in dB",
                  Attribute::kReflectance, true),
    describe_psnr("reflectance_hausdorff_psnr", "Reflectance Hausdorff PSNR",
                  "PSNR of reflectance at the worst point, in dB", Attribute::kReflectance),
    describe_error("d1_mse_ab", "D1 MSE, A to B",
                   "D1 MSE from the reference to the distorted cloud", Attribute::kGeometry),
    describe_error("d1_mse_ba", "D1 MSE, B to A",
                   "D1 MSE from the distorted cloud to the reference", Attribute::kGeometry),
    describe_error("chamfer_distance", "Chamfer distance",
                   "mean distance, averaged over both directions", Attribute::kGeometry, "length"),
    describe_error("rms_distance", "RMS distance", "root mean square distance",
                   Attribute::kGeometry, "length"),
    describe_error("p95_distance", "95th percentile distance",
                   "distance that 95% of the points are within", Attribute::kGeometry, "length"),
    describe_error("max_distance", "Hausdorff distance", "distance of the worst point",
                   Attribute::kGeometry, "length"),
    // Only with peak = nearest.
    {"min_nearest_distance", "smallest distance between two reference points"},
    {"max_nearest_distance", "largest distance from a reference point to its nearest"},
    // Only with per_direction = true.
    describe_error("d1_hausdorff", {}, "largest squared error", Attribute::kGeometry),
    describe_error("d2_hausdorff", {}, "largest squared error", Attribute::kGeometry),
    describe_error("red_hausdorff", {}, "largest squared error", Attribute::kColour),
    describe_error("green_hausdorff", {}, "largest squared error", Attribute::kColour),
    describe_error("blue_hausdorff", {}, "largest squared error", Attribute::kColour),
    describe_error("reflectance_hausdorff", {}, "largest squared error", Attribute::kReflectance),
    describe_error("d2_mse_ab", {}, kOverReference, Attribute::kGeometry),
    describe_error("d2_mse_ba", {}, kOverDistorted, Attribute::kGeometry),
    describe_error("y_mse_ab", {}, kOverReference, Attribute::kColour),
    describe_error("y_mse_ba", {}, kOverDistorted, Attribute::kColour),
    describe_error("cb_mse_ab", {}, kOverReference, Attribute::kColour),
    describe_error("cb_mse_ba", {}, kOverDistorted, Attribute::kColour),
    describe_error("cr_mse_ab", {}, kOverReference, Attribute::kColour),
    describe_error("cr_mse_ba", {}, kOverDistorted, Attribute::kColour),
    describe_error("reflectance_mse_ab", {}, kOverReference, Attribute::kReflectance),
    describe_error("reflectance_mse_ba", {}, kOverDistorted, Attribute::kReflectance),
    describe_error("d1_hausdorff_ab", {}, kOverReference, Attribute::kGeometry),
    describe_error("d1_hausdorff_ba", {}, kOverDistorted, Attribute::kGeometry),
    describe_error("d2_hausdorff_ab", {}, kOverReference, Attribute::kGeometry),
    describe_error("d2_hausdorff_ba", {}, kOverDistorted, Attribute::kGeometry),
    describe_error("red_hausdorff_ab", {}, kOverReference, Attribute::kColour),
    describe_error("red_hausdorff_ba", {}, kOverDistorted, Attribute::kColour),
    describe_error("green_hausdorff_ab", {}, kOverReference, Attribute::kColour),
    describe_error("green_hausdorff_ba", {}, kOverDistorted, Attribute::kColour),
    describe_error("blue_hausdorff_ab", {}, kOverReference, Attribute::kColour),
    describe_error("blue_hausdorff_ba", {}, kOverDistorted, Attribute::kColour),
    describe_error("reflectance_hausdorff_ab", {}, kOverReference, Attribute::kReflectance),
    describe_error("reflectance_hausdorff_ba", {}, kOverDistorted, Attribute::kReflectance),
});

}  // namespace pcqa::psnr
