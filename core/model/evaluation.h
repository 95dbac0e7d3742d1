#pragma once

#include <span>
#include <vector>

// The arithmetic of proto/pcqa/v1/model.proto, on files that read_model_file has accepted.

namespace pcqa {

namespace v1 {
class Curve;
class Fade;
class ModelFile;
class ModelInput;
}  // namespace v1

inline constexpr double kWorstScore = 1;
inline constexpr double kBestScore = 5;

double evaluate_curve(const v1::Curve& curve, double x);

double evaluate_input(const v1::ModelInput& input, std::span<const double> predictors);

// Returns the predictors of a perfect copy of the reference that `predictors` were measured on.
std::vector<double> get_perfect_predictors(const v1::ModelFile& file,
                                           std::span<const double> predictors);

// From 0 for a perfect copy to 1: the fraction of the regression's loss that the score keeps.
double compute_fade_factor(const v1::Fade& fade, std::span<const double> predictors,
                           std::span<const double> perfect);

// Returns a score for each row of the row-major matrix `rows`. All rows have one reference, whose
// perfect copy has the predictors `perfect`. It is fastest if consecutive rows differ in few
// predictors. Among others, a row's score may differ by rounding from its score alone.
std::vector<double> score_rows(const v1::ModelFile& file, std::span<const double> rows,
                               std::span<const double> perfect);

}  // namespace pcqa
