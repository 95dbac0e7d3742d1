#include "client/pc_error/arguments.h"

#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <variant>

#include "client/library/errors.h"

// CLI11 cannot parse this syntax, in which "--color" takes a value only after "=".
namespace pcqa::pc_error {
namespace {

using client::InputError;

constexpr int kMaxThreadCount = 4096;
constexpr int kYcgcoSpace = 8;

struct Option {
  std::string_view short_name;
  std::string_view long_name;
  std::variant<std::string Arguments::*, int Arguments::*, float Arguments::*> member;
  int max_value = 1;
};

constexpr auto kOptions = std::to_array<Option>({
    {"-a", "--fileA", &Arguments::reference},
    {"-b", "--fileB", &Arguments::distorted},
    {"-n", "--inputNorm", &Arguments::normals},
    {"-s", "--singlePass", &Arguments::single_pass},
    {"-d", "--hausdorff", &Arguments::hausdorff},
    {"-c", "--color", &Arguments::colour},
    {"-l", "--lidar", &Arguments::lidar},
    {"-r", "--resolution", &Arguments::resolution},
    {"", "--dropdups", &Arguments::drop_duplicates, 2},
    {"", "--neighborsProc", &Arguments::neighbours_mode, 4},
    {"", "--averageNormals", &Arguments::average_normals},
    {"", "--mseSpace", &Arguments::mse_space, kYcgcoSpace},
    {"", "--nbThreads", &Arguments::thread_count, kMaxThreadCount},
});

void parse_value(const Option& /*option*/, const std::string& text, std::string& value) {
  value = text;
}

void parse_value(const Option& option, const std::string& text, int& value) {
  if (absl::SimpleAtoi(text, &value) && value >= 0 && value <= option.max_value) return;
  throw InputError(fmt::format("{} takes an integer from 0 to {}, not '{}'", option.long_name,
                               option.max_value, text));
}

void parse_value(const Option& option, const std::string& text, float& value) {
  if (absl::SimpleAtof(text, &value) && std::isfinite(value) && value >= 0) return;
  throw InputError(
      fmt::format("{} takes a number that is not negative, not '{}'", option.long_name, text));
}

}  // namespace

Arguments parse_arguments(std::span<const std::string> tokens) {
  Arguments arguments;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const std::string& token = tokens[i];
    const std::string name = token.substr(0, token.find('='));
    const auto* option = std::ranges::find_if(kOptions, [&](const Option& candidate) {
      return name == candidate.long_name || (!token.empty() && token == candidate.short_name);
    });
    if (name == "--help") {
      arguments.requests_help = true;
    } else if (option == kOptions.end()) {
      arguments.unrecognised.push_back(token);
    } else {
      const bool is_short = token == option->short_name;
      if (is_short && ++i == tokens.size()) throw InputError(token + " needs a value");
      const std::string text = is_short        ? tokens[i]
                               : token == name ? "1"
                                               : token.substr(name.size() + 1);
      std::visit([&](auto member) { parse_value(*option, text, arguments.*member); },
                 option->member);
      arguments.has_thread_count |= name == "--nbThreads";
    }
  }
  if (arguments.requests_help) return arguments;
  if (arguments.reference.empty()) throw InputError("--fileA is required");
  if (arguments.distorted.empty()) throw InputError("--fileB is required");
  if (arguments.mse_space > 1 && arguments.mse_space != kYcgcoSpace) {
    throw InputError(fmt::format("--mseSpace takes 0, 1 or 8, not {}", arguments.mse_space));
  }
  return arguments;
}

const char* get_usage_text() {
  return R"(Usage: pcqa pc-error --fileA=REFERENCE --fileB=DISTORTED [OPTION]...

A short option takes the next argument (-c 1), and a long one takes =VALUE (--color=1).

       --help              Print this text
  -a,  --fileA=""          The reference cloud, A
  -b,  --fileB=""          The distorted cloud, B
  -n,  --inputNorm=""      A cloud with A's positions that supplies their normals
  -s,  --singlePass=0      Measure from A to B only
  -d,  --hausdorff=0       Add the Hausdorff values
  -c,  --color=0           Add the colour values
  -l,  --lidar=0           Add the reflectance values
  -r,  --resolution=0      The geometry peak; 0 takes A's largest nearest-neighbour distance
       --dropdups=2        Duplicate points: 0 keep all, 1 keep the first, 2 average
       --neighborsProc=1   Equidistant colours: 0 first, 1 mean, 2 weighted mean, 3 min, 4 max
       --averageNormals=1  Average the normals of equidistant points
       --mseSpace=1        The colour space: 0 RGB, 1 YCbCr, 8 YCgCo-R
       --nbThreads=1       Worker threads; 0, or no such option, uses every processor

The server flags of `pcqa score --help`, such as --server ADDRESS, work too.
)";
}

v1::ScoreOptions make_score_options(const Arguments& arguments, bool compares_colour) {
  constexpr std::array kDuplicateModes = {"keep", "first", "average"};
  constexpr std::array kColourMatches = {"nearest", "mean", "weighted", "min", "max"};
  v1::ScoreOptions options;
  options.add_metrics("psnr");
  if (!compares_colour) options.set_channels(v1::CHANNELS_GEOMETRY_ONLY);
  auto& parameters = *options.mutable_parameters();
  parameters["peak"] =
      arguments.resolution > 0 ? fmt::format("{}", double{arguments.resolution}) : "nearest";
  parameters["duplicates"] = kDuplicateModes.at(arguments.drop_duplicates);
  parameters["colour_match"] = kColourMatches.at(arguments.neighbours_mode);
  parameters["average_normals"] = arguments.average_normals != 0 ? "true" : "false";
  parameters["mse_space"] = arguments.mse_space == kYcgcoSpace ? "ycgco"
                            : arguments.mse_space == 1         ? "ycbcr"
                                                               : "rgb";
  parameters["ties"] = "pc_error";
  parameters["estimate_normals"] = "false";
  parameters["per_direction"] = "true";
  return options;
}

}  // namespace pcqa::pc_error
