// pcqa-example: writes a generated reference and a damaged copy of it.
#include <getopt.h>

#include <charconv>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>
#include <string>
#include <vector>

#include "core/base/error.h"
#include "tests/synthetic/distortions.h"
#include "tests/synthetic/generator.h"
#include "tests/synthetic/ply.h"

namespace pcqa::synthetic {
namespace {

constexpr std::string_view kUsage = R"(Usage: pcqa-example DIR [OPTIONS]

Writes DIR/reference.ply, a synthetic cloud, and DIR/distorted.ply, a damaged copy.

  --points N    About this many points, from 100 to 20000000 (default 400000)
  --variant N   0 dancer (default), 1 hiker, 2 teapot, 3 toadstools; higher: other colours
  --frame N     The frame of a movement that repeats after 60 (default 0)
  --float       A scan in metres, in place of voxels
  --level N     Compression, from 0 (none) and 1 (slight) to 6 (heavy) (default 3)
  --fault NAME  Also break the copy: missing, strays, black, grey, swapped, halved
)";

using Distortion = Cloud (*)(Cloud);

Cloud add_default_outliers(Cloud cloud) {
  const std::size_t count = cloud.points.size() / 5;
  return add_outliers(std::move(cloud), count);
}

Distortion get_distortion(const std::string& name) {
  const std::map<std::string, Distortion> distortions{
      {"missing", [](Cloud cloud) { return remove_top(std::move(cloud), 0.1); }},
      {"strays", add_default_outliers},
      {"black", set_colour_black},
      {"grey", convert_to_greyscale},
      {"swapped", [](Cloud cloud) { return permute_channels(std::move(cloud), {2, 1, 0}); }},
      {"halved", [](Cloud cloud) { return transform(std::move(cloud), 0.5); }}};
  if (!distortions.contains(name))
    throw InputError("--fault has no value '" + name + "'; see --help");
  return distortions.at(name);
}

unsigned parse_integer(const std::string& flag, std::string_view text, unsigned min, unsigned max) {
  unsigned value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end() || value < min || value > max) {
    throw InputError(flag + " must be an integer from " + std::to_string(min) + " to " +
                     std::to_string(max));
  }
  return value;
}

struct ExampleOptions {
  bool help = false;
  std::filesystem::path directory;
  GeneratorOptions generator{.points = 400'000};
  unsigned level = 3;
  Distortion distortion = nullptr;
};

ExampleOptions parse_arguments(int argc, char** argv) {
  const std::vector<option> flags{
      {"points", required_argument, nullptr, 'p'}, {"variant", required_argument, nullptr, 'v'},
      {"frame", required_argument, nullptr, 'f'},  {"float", no_argument, nullptr, 'm'},
      {"level", required_argument, nullptr, 'l'},  {"fault", required_argument, nullptr, 'x'},
      {"help", no_argument, nullptr, 'h'},         {}};
  ExampleOptions request;
  for (int flag = 0; (flag = getopt_long(argc, argv, "h", flags.data(), nullptr)) != -1;) {
    if (flag == '?') throw InputError("see --help");
    if (flag == 'h') request.help = true;
    if (flag == 'p') request.generator.points = parse_integer("--points", optarg, 100, 20'000'000);
    if (flag == 'v') request.generator.variant = parse_integer("--variant", optarg, 0, 1000);
    if (flag == 'f') request.generator.frame = parse_integer("--frame", optarg, 0, 1'000'000);
    if (flag == 'm') request.generator.voxels = false;
    if (flag == 'l') request.level = parse_integer("--level", optarg, 0, kMaxDistortionLevel);
    if (flag == 'x') request.distortion = get_distortion(optarg);
  }
  if (request.help) return request;
  if (optind != argc - 1) throw InputError("name one directory to write to; see --help");
  request.directory = argv[optind];
  return request;
}

void write_cloud(const Cloud& cloud, const std::filesystem::path& path) {
  std::ofstream file(path, std::ios::binary);
  if (!(file << to_ply(cloud) << std::flush)) throw InputError("cannot write " + path.string());
  std::cout << path.string() << ": " << cloud.points.size() << " points\n";
}

void write_pair(const ExampleOptions& request) {
  std::filesystem::create_directories(request.directory);
  Cloud cloud = generate_cloud(request.generator);
  write_cloud(cloud, request.directory / "reference.ply");
  cloud = compress(std::move(cloud), request.level);
  if (request.distortion != nullptr) cloud = request.distortion(std::move(cloud));
  write_cloud(cloud, request.directory / "distorted.ply");
}

}  // namespace
}  // namespace pcqa::synthetic

int main(int argc, char** argv) {
  using namespace pcqa::synthetic;
  try {
    const ExampleOptions request = parse_arguments(argc, argv);
    if (request.help) {
      std::cout << kUsage;
    } else {
      write_pair(request);
    }
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "pcqa-example: " << error.what() << '\n';
    return 2;
  }
}
