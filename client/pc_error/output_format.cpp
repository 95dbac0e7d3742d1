#include "client/pc_error/output_format.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "client/library/errors.h"
#include "client/output/metric_catalog.h"

namespace pcqa::pc_error {
namespace {

constexpr double kReflectancePeak = 65535;
constexpr double kRgbPeak = 255;

bool has_value(const v1::Answer& answer, const std::string& name) {
  return output::find_predictor(answer.results(0), name) != nullptr;
}

double get_value(const v1::Answer& answer, const std::string& name) {
  const v1::Predictor* predictor = output::find_predictor(answer.results(0), name);
  if (predictor == nullptr) throw client::ServerError("the server's answer lacks " + name);
  return predictor->value();
}

// pc_error holds coordinates, the peak and the scaling ratio in float32.
double round_to_float(double value) { return static_cast<float>(value); }

std::uint64_t count_merged_points(const Arguments& arguments, const v1::CloudCounts& counts) {
  return counts.points() - (arguments.drop_duplicates == 0 ? 0 : counts.duplicates());
}

std::string format_load_lines(const Arguments& arguments, const v1::CloudCounts& counts) {
  if (counts.last_point_size() != 3) return "";
  std::string text = fmt::format(
      "Verifying if the data is loaded correctly.. The last point is: {:.9g} {:.9g} {:.9g}\n",
      round_to_float(counts.last_point(0)), round_to_float(counts.last_point(1)),
      round_to_float(counts.last_point(2)));
  if (arguments.drop_duplicates != 0 && counts.duplicates() > 0) {
    text +=
        fmt::format("WARNING: {} points with same coordinates found and {}\n", counts.duplicates(),
                    arguments.drop_duplicates == 1 ? "dropped" : "averaged");
  }
  return text;
}

// Formats the values of one direction, or the symmetric ones.
class BlockFormatter {
 public:
  // `marker` is '1', '2' or 'F'.
  BlockFormatter(const Arguments& arguments, const v1::Answer& answer, char marker)
      : arguments_(arguments), answer_(answer), marker_(marker) {}

  std::string format_geometry(double peak) const {
    const double energy = 3 * peak * peak;
    std::vector<std::pair<std::string, const char*>> distances = {{"d1", "p2point"}};
    if (has_normals(answer_)) distances.emplace_back("d2", "p2plane");
    std::string text;
    for (const auto& [name, label] : distances) {
      const double error = get_error(name + "_mse");
      text += fmt::format("   mse{0}      ({1}): {2:.9g}\n   mse{0},PSNR ({1}): {3:.9g}\n", marker_,
                          label, error, compute_psnr(energy, error));
    }
    if (arguments_.hausdorff == 0) return text;
    for (const auto& [name, label] : distances) {
      const double error = get_max_error(name + "_hausdorff");
      text +=
          fmt::format("   h.       {0}({1}): {2:.9g}\n   h.,PSNR  {0}({1}): {3:.9g}\n",
                      marker_ == 'F' ? ' ' : marker_, label, error, compute_psnr(energy, error));
    }
    return text;
  }

  std::string format_colour() const {
    std::array<double, 3> peaks = {kRgbPeak, kRgbPeak, kRgbPeak};
    if (arguments_.mse_space == 1) peaks = {1, 1, 1};
    if (arguments_.mse_space > 1) peaks = {255, 511, 511};
    std::string text = format_channels(
        "   c", {get_error("y_mse"), get_error("cb_mse"), get_error("cr_mse")}, peaks);
    if (arguments_.hausdorff == 0) return text;
    return text + format_channels(" h.c",
                                  {get_max_error("red_hausdorff"), get_max_error("green_hausdorff"),
                                   get_max_error("blue_hausdorff")},
                                  {kRgbPeak, kRgbPeak, kRgbPeak});
  }

  std::string format_reflectance() const {
    const auto format_lines = [&](const char* label, double error) {
      return fmt::format("{0},       {1}         : {2:.9g}\n{0},PSNR   {1}         : {3:.9g}\n",
                         label, marker_, error,
                         compute_psnr(kReflectancePeak * kReflectancePeak, error));
    };
    const std::string text = format_lines("   r", get_error("reflectance_mse"));
    return arguments_.hausdorff == 0
               ? text
               : text + format_lines(" h.r", get_max_error("reflectance_hausdorff"));
  }

 private:
  static double compute_psnr(double energy, double error) {
    return 10 * std::log10(energy / error);
  }

  double get_error(const std::string& name) const {
    // The answer has no D2 if a normal is not finite.
    if (name.starts_with("d2") && !has_value(answer_, "d2_mse")) return NAN;
    return get_value(answer_, name + (marker_ == '1' ? "_ab" : marker_ == '2' ? "_ba" : ""));
  }

  // pc_error starts each maximum at the smallest positive normal number.
  double get_max_error(const std::string& name) const {
    return std::max(get_error(name), std::numeric_limits<double>::min());
  }

  std::string format_channels(const char* label, const std::array<double, 3>& errors,
                              const std::array<double, 3>& peaks) const {
    std::string error_lines;
    std::string psnr_lines;
    for (std::size_t i = 0; i < errors.size(); ++i) {
      error_lines += fmt::format("{}[{}],    {}         : {:.9g}\n", label, i, marker_, errors[i]);
      psnr_lines += fmt::format("{}[{}],PSNR{}         : {:.9g}\n", label, i, marker_,
                                compute_psnr(peaks[i] * peaks[i], errors[i]));
    }
    return error_lines + psnr_lines;
  }

  const Arguments& arguments_;
  const v1::Answer& answer_;
  char marker_;
};

}  // namespace

bool has_normals(const v1::Answer& answer) {
  const auto& parameters = answer.results(0).parameters();
  return parameters.contains("normals") && parameters.at("normals") == "file";
}

std::string format_settings(const Arguments& arguments) {
  return fmt::format(
      "infile1:        {}\n"
      "infile2:        {}\n"
      "normal1:        {}\n"
      "singlePass:     {}\n"
      "hausdorff:      {}\n"
      "color:          {}\n"
      "lidar:          {}\n"
      "resolution:     {:.9g}\n"
      "dropDuplicates: {}\n"
      "neighborsProc:  {}\n"
      "averageNormals: {}\n"
      "mseSpace:       {}\n"
      "nbThreads:      {}\n"
      "{}\n",
      arguments.reference, arguments.distorted, arguments.normals, arguments.single_pass,
      arguments.hausdorff, arguments.colour, arguments.lidar, double{arguments.resolution},
      arguments.drop_duplicates, arguments.neighbours_mode, arguments.average_normals,
      arguments.mse_space, arguments.thread_count,
      arguments.single_pass != 0 ? "force running a single pass\n" : "");
}

std::string format_reference_lines(const Arguments& arguments, const v1::Answer& answer) {
  std::string text =
      format_load_lines(arguments, answer.reference_counts()) + "Reading file 1 done.\n";
  if (arguments.normals.empty()) return text;
  if (!arguments.has_normals_file()) return text + "Normals loaded from file1.\n";
  return text + format_load_lines(arguments, answer.normals_counts()) + "Reading normal 1 done.\n";
}

std::string format_measurements(const Arguments& arguments, const v1::Answer& answer,
                                double elapsed_seconds) {
  std::string text =
      format_load_lines(arguments, answer.distorted_counts()) + "Reading file 2 done.\n";
  double peak = arguments.resolution;
  if (peak > 0) {
    text += fmt::format("Imported intrinsic resoluiton: {:.9g}\n", peak);
  } else {
    const double max_distance = get_value(answer, "max_nearest_distance");
    peak = round_to_float(max_distance);
    text +=
        fmt::format("Minimum and maximum NN distances (intrinsic resolutions): {:.9g}, {:.9g}\n",
                    get_value(answer, "min_nearest_distance"), max_distance);
  }
  const std::uint64_t reference_count = count_merged_points(arguments, answer.reference_counts());
  const std::uint64_t distorted_count = count_merged_points(arguments, answer.distorted_counts());
  text += fmt::format(
      "Peak distance for PSNR: {:.9g}\n"
      "Point cloud sizes for org version, dec version, and the scaling ratio: {}, {}, {:.9g}\n",
      peak, reference_count, distorted_count,
      round_to_float(static_cast<double>(distorted_count) / static_cast<double>(reference_count)));
  if (has_normals(answer)) text += "Calculate D2 with normal calculated from cloudA.\n";
  text += "Normals prepared.\n\n";

  const bool prints_colour = arguments.colour != 0 && has_value(answer, "y_mse");
  const bool prints_reflectance = arguments.lidar != 0 && has_value(answer, "reflectance_mse");
  if (arguments.colour != 0 && !prints_colour) {
    text += "WARNING: no color properties in input files, disabling color metrics.\n";
  }
  if (arguments.lidar != 0 && !prints_reflectance) {
    text += "WARNING: no reflectance property in input files, disabling reflectance metrics.\n";
  }
  if (prints_reflectance && arguments.neighbours_mode != 0) {
    text += "WARNING: reflectance metrics are computed without neighborsProc parameter.\n";
  }

  const auto add_block = [&](const char* heading, char marker) {
    const BlockFormatter block(arguments, answer, marker);
    text += heading + block.format_geometry(peak);
    if (prints_colour) text += block.format_colour();
    if (prints_reflectance) text += block.format_reflectance();
  };
  add_block("1. Use infile1 (A) as reference, loop over A, use normals on B. (A->B).\n", '1');
  if (arguments.single_pass == 0) {
    add_block("2. Use infile2 (B) as reference, loop over B, use normals on A. (B->A).\n", '2');
    add_block("3. Final (symmetric).\n", 'F');
  }
  return text +
         fmt::format(
             "Job done! {:.9g} seconds elapsed (excluding the time to load the point clouds).\n",
             std::round(elapsed_seconds * 1000) / 1000);
}

}  // namespace pcqa::pc_error
