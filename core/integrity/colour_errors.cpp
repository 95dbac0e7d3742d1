#include "core/integrity/colour_errors.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/cloud/colour.h"
#include "core/integrity/ramp.h"

namespace pcqa::integrity {
namespace {

constexpr double kBlurVoxels = 2.2;
// In sparse clouds the blur widens to this many point spacings, to average a few dozen points.
constexpr double kBlurSpacings = 3.5;
constexpr double kMaxProbeCount = 512;
constexpr double kSamplesPerProbe = 64;

// In 8-bit levels. A codec's lowest rate stays under 15, and two bits a channel under about 30.
constexpr double kCodecTolerance = 30;
// The tolerance where a known error explains the difference: any visible difference counts.
constexpr double kKnownErrorTolerance = 4;
// A known error begins to explain the colours when it fits this much better than the identity.
constexpr double kMinResidualRatio = 1.4;
// The deviation of a single point's colour in a busy texture.
constexpr double kTextureContrast = 60;

struct ColourTransform {
  std::string_view name;
  Colour (*apply)(Colour);
  double chroma_weight = 1;
};

// Low rates desaturate colours too, so the achromatic errors weight any remaining chroma heavily.
constexpr double kAchromaticWeight = 4;

Colour make_grey(std::uint8_t level) { return {level, level, level, 0}; }

constexpr ColourTransform kIdentityTransform{"", [](Colour c) { return c; }};

// On a tie the earlier entry is selected.
constexpr std::array<ColourTransform, 12> kKnownErrors{{
    {"the cloud is black", [](Colour) { return make_grey(0); }, kAchromaticWeight},
    {"the cloud is white", [](Colour) { return make_grey(255); }, kAchromaticWeight},
    {"the cloud is a flat grey, or noise", [](Colour) { return make_grey(128); },
     kAchromaticWeight},
    {"the cloud is grey", [](Colour c) { return make_grey(to_ycbcr(c).r); }, kAchromaticWeight},
    {"red and blue are exchanged", [](Colour c) { return Colour{c.b, c.g, c.r, 0}; }},
    {"red and green are exchanged", [](Colour c) { return Colour{c.g, c.r, c.b, 0}; }},
    {"green and blue are exchanged", [](Colour c) { return Colour{c.r, c.b, c.g, 0}; }},
    {"the channels are exchanged, to green, blue, red",
     [](Colour c) { return Colour{c.g, c.b, c.r, 0}; }},
    {"the channels are exchanged, to blue, red, green",
     [](Colour c) { return Colour{c.b, c.r, c.g, 0}; }},
    {"the channels hold YCbCr, not RGB", to_ycbcr},
    {"the channels hold YCbCr in G-PCC's order (green is Y), not RGB",
     [](Colour c) {
       const Colour ycbcr = to_ycbcr(c);
       return Colour{ycbcr.b, ycbcr.r, ycbcr.g, 0};
     }},
    {"the colours are inverted",
     [](Colour c) {
       return Colour{std::uint8_t(~c.r), std::uint8_t(~c.g), std::uint8_t(~c.b), 0};
     }},
}};

// The length of (dY / 2, dCb, dCr): shading changes brightness far more than hue.
double compute_colour_distance(Colour first, Colour second, double chroma_weight = 1) {
  const Colour a = to_ycbcr(first);
  const Colour b = to_ycbcr(second);
  const Vec3d d{(a.r - b.r) / 2.0, chroma_weight * (a.g - b.g), chroma_weight * (a.b - b.b)};
  return std::sqrt(squared_length(d));
}

struct BlurredColour {
  Colour colour{};
  float sample_count = 0;
};

BlurredColour blur_colour(const VoxelGridSummary& summary, const Vec3f& position, float radius) {
  Vec3f sum{};
  float sample_count = 0;
  summary.tree.visit_within(position, radius, [&](const registration::VoxelCentroid& centroid) {
    // The weight falls to 0 at `radius`, so the result is continuous in the positions.
    const float weight =
        centroid.sample_count *
        (1 - registration::squared_distance(centroid.centre, position) / (radius * radius));
    for (int channel = 0; channel < 3; ++channel) sum[channel] += weight * centroid.colour[channel];
    sample_count += weight;
    return true;
  });
  if (sample_count <= 0) return {};
  const auto get_mean = [&](int channel) {
    return static_cast<std::uint8_t>(std::lround(sum[channel] / sample_count));
  };
  return {{get_mean(0), get_mean(1), get_mean(2), 0}, sample_count};
}

// Both clouds' colour at one position on the reference.
struct ColourProbe {
  Colour reference, distorted;
  float sample_count;  // In the sparser cloud.
};

// A systematic sample of the reference's points: a centroid with a large weight can repeat.
std::vector<Vec3f> select_probe_positions(const VoxelGridSummary& reference, double count) {
  std::vector<Vec3f> positions;
  const double interval = reference.sample_count / count;
  double pending_weight = -interval / 2;
  for (const std::uint32_t index : reference.tree.get_tree_order()) {
    const registration::VoxelCentroid& centroid = reference.tree.centroids()[index];
    for (pending_weight += centroid.sample_count; pending_weight > 0; pending_weight -= interval)
      positions.push_back(centroid.centre);
  }
  return positions;
}

// Omits positions where the distorted cloud has no points within `radius`.
std::vector<ColourProbe> probe_colours(const VoxelGridSummary& reference,
                                       const VoxelGridSummary& distorted,
                                       std::span<const Vec3f> positions, float radius,
                                       const Workers& workers) {
  constexpr std::size_t kProbeChunkSize = 64;
  std::vector<ColourProbe> probes(positions.size());
  workers.for_each_range(
      positions.size(), kProbeChunkSize, [&](std::size_t begin, std::size_t end) {
        for (std::size_t i = begin; i < end; ++i) {
          const BlurredColour reference_colour = blur_colour(reference, positions[i], radius);
          const BlurredColour distorted_colour = blur_colour(distorted, positions[i], radius);
          probes[i] = {reference_colour.colour, distorted_colour.colour,
                       std::min(reference_colour.sample_count, distorted_colour.sample_count)};
        }
      });
  std::erase_if(probes, [](const ColourProbe& probe) { return probe.sample_count <= 0; });
  return probes;
}

// The mean distance of the distorted colours from the reference's colours under `transform`.
double compute_residual(std::span<const ColourProbe> probes, const ColourTransform& transform) {
  double sum = 0;
  for (const ColourProbe& probe : probes)
    sum += compute_colour_distance(transform.apply(probe.reference), probe.distorted,
                                   transform.chroma_weight);
  // The extra level keeps rounding from deciding on a grey reference.
  return 1 + sum / static_cast<double>(probes.size());
}

}  // namespace

ColourError compare_colours(const VoxelGridSummary& reference, const VoxelGridSummary& distorted,
                            double size, const Workers& workers) {
  const double spacing = size / std::sqrt(std::min(reference.sample_count, distorted.sample_count));
  const double count =
      std::min(kMaxProbeCount, std::ceil(reference.sample_count / kSamplesPerProbe) + 16);
  const auto radius = static_cast<float>(std::max(kBlurVoxels, kBlurSpacings * spacing));
  const std::vector<ColourProbe> probes = probe_colours(
      reference, distorted, select_probe_positions(reference, count), radius, workers);
  if (probes.empty()) return {};

  std::array<double, kKnownErrors.size()> residuals{};
  for (std::size_t i = 0; i < kKnownErrors.size(); ++i)
    residuals[i] = compute_residual(probes, kKnownErrors[i]);
  const auto best = std::ranges::min_element(residuals) - residuals.begin();
  const double explained =
      ramp(compute_residual(probes, kIdentityTransform) / residuals[best], kMinResidualRatio);

  ColourError error{0, explained > 0 ? kKnownErrors[best].name : ""};
  for (const ColourProbe& probe : probes) {
    const double codec_tolerance =
        kCodecTolerance + kTextureContrast / std::sqrt(probe.sample_count);
    const double distance = compute_colour_distance(probe.reference, probe.distorted);
    error.fraction += std::lerp(ramp(distance, codec_tolerance),
                                ramp(distance, kKnownErrorTolerance), explained) /
                      count;
  }
  return error;
}

}  // namespace pcqa::integrity
