#include "tests/synthetic/generator.h"

#include <algorithm>
#include <bit>
#include <numbers>
#include <random>
#include <vector>

#include "tests/synthetic/shapes.h"

namespace pcqa::synthetic {
namespace {

constexpr float kPi = std::numbers::pi_v<float>;
constexpr float kFramesPerCycle = 60;
constexpr float kFoldsPerTurn = 11;

// The surface of one part.
class Surface {
 public:
  explicit Surface(Part part)
      : part_(std::move(part)),
        length_(length(part_.end - part_.start)),
        axis_(normalize(part_.end - part_.start)),
        side_(normalize(cross(axis_, std::abs(axis_.z) < 0.9F ? Vec3f{0, 0, 1} : Vec3f{0, 1, 0}))),
        front_(cross(side_, axis_)),
        max_radius_(std::ranges::max(part_.radii) * get_stretch()) {}

  // Calls `visit(location)` over the whole surface, at max `step` metres apart.
  template <typename Visit>
  void for_each_sample(float step, const Visit& visit) const {
    for (float along = 0; along < 1; along = get_next_ring(along, step)) {
      const float girth = 2 * kPi * get_radius(along) * get_stretch() * (1 + 2 * part_.folds);
      const int count = 1 + int(girth / step);
      for (int i = 0; i < count; ++i)
        visit(make_surface_point(kPi * (2 * float(i) / count - 1), along));
    }
  }

  Vec3f to_position(const SurfacePoint& location) const {
    return part_.start + side_ * location.local.x + axis_ * location.local.y +
           front_ * location.local.z;
  }

  // With the light, creases and grain that a camera would have captured.
  Vec3f compute_colour(const SurfacePoint& location) const {
    const Vec3f outward = normalize(to_position(location) - (part_.start + part_.end) * 0.5F);
    const float light =
        0.9F + 0.14F * dot(outward, {0.4F, 0.5F, 0.75F}) + 1.4F * compute_fold(location);
    const float grain = 0.05F * compute_value_noise(location.local * 24) +
                        0.05F * compute_value_noise(location.local * 260);
    return part_.material(location) * (light + grain);
  }

  bool contains(Vec3f position) const {
    const Vec3f offset = position - part_.start;
    const float along = dot(offset, axis_) / length_;
    if (along <= 0 || along >= 1) return false;
    const float x = dot(offset, side_);
    const float z = dot(offset, front_) / part_.depth;
    const float extent = std::sqrt(x * x + z * z);
    return extent < max_radius_ &&
           extent < get_radius(along) * (1 + compute_fold({std::atan2(x, z), along, {}}));
  }

  // A location within `step` of `near`, for two numbers from -0.5 to 0.5.
  SurfacePoint jitter_point(const SurfacePoint& near, float step, float around, float up) const {
    const float along = near.along + up * (get_next_ring(near.along, step) - near.along);
    const float angle = near.angle + around * step / std::max(get_radius(near.along), step);
    return make_surface_point(angle, std::min(std::abs(along), 1.F));
  }

 private:
  float get_stretch() const { return std::max(1.F, part_.depth) * (1 + part_.folds); }

  float compute_fold(const SurfacePoint& location) const {
    if (part_.folds == 0) return 0;
    return part_.folds * (1 - location.along) *
           std::sin(kFoldsPerTurn * location.angle + 2 * location.along);
  }

  float get_radius(float along) const {
    const auto& radii = part_.radii;
    const float scaled = along * float(radii.size() - 1);
    const std::size_t i = std::min(std::size_t(scaled), radii.size() - 2);
    const float ball = (along < 0.5F ? radii.front() : radii.back()) / length_;
    const float rounding = std::min(part_.rounding > 0 ? part_.rounding : ball, 0.5F);
    const float into_end = std::max(0.F, 1 - std::min(along, 1 - along) / rounding);
    return (radii[i] + (radii[i + 1] - radii[i]) * (scaled - float(i))) *
           std::sqrt(std::max(0.F, 1 - into_end * into_end));
  }

  // Rings crowd together where the radius changes quickly.
  float get_next_ring(float along, float step) const {
    float advance = step / length_;
    while (advance > 1e-7F &&
           std::hypot(advance * length_, get_radius(std::min(along + advance, 1.F)) -
                                             get_radius(along)) > step * 1.05F) {
      advance *= 0.9F;
    }
    return along + advance;
  }

  SurfacePoint make_surface_point(float angle, float along) const {
    const float extent = get_radius(along) * (1 + compute_fold({angle, along, {}}));
    const float front = extent * std::cos(angle) * part_.depth;
    return {angle, along, {extent * std::sin(angle), along * length_, front}};
  }

  Part part_;
  float length_;
  Vec3f axis_, side_, front_;
  float max_radius_;
};

// The outside of a figure's parts.
class CompositeSurface {
 public:
  explicit CompositeSurface(const GeneratorOptions& options)
      : palette_(options.variant / kShapeCount) {
    const float phase = 2 * kPi * float(options.frame) / kFramesPerCycle;
    for (Part& part : make_parts(options.variant, phase)) surfaces_.emplace_back(std::move(part));
  }

  const std::vector<Surface>& surfaces() const { return surfaces_; }

  bool is_occluded(const Surface& owner, Vec3f position) const {
    return std::ranges::any_of(surfaces_, [&](const Surface& other) {
      return &other != &owner && other.contains(position);
    });
  }

  Vec3f compute_colour(const Surface& surface, const SurfacePoint& location) const {
    Vec3f rgb = surface.compute_colour(location);
    for (unsigned turn = 0; turn < palette_ % 3; ++turn) rgb = {rgb.z, rgb.x, rgb.y};
    const float mean = (rgb.x + rgb.y + rgb.z) / 3;
    const unsigned round = palette_ / 3;
    const float saturation = 1.F / float(1 + round);
    return rgb * saturation + Vec3f{mean, mean, mean} * (1 - saturation);
  }

 private:
  std::vector<Surface> surfaces_;
  unsigned palette_;
};

// An open-addressing set: at ten million voxels std::unordered_set takes max of the time.
class VoxelSet {
 public:
  explicit VoxelSet(std::size_t capacity) : slots_(std::bit_ceil(2 * capacity)) {}

  // The slot that holds `key`, or else the empty one where it belongs.
  std::uint64_t& find_slot(std::uint64_t key) {
    std::size_t i = (key * 0x9E3779B97F4A7C15U) >> 32;
    while (at(i) != 0 && at(i) != key) ++i;
    return at(i);
  }

  static std::uint64_t make_key(Vec3f voxel) {
    const auto field = [](float value) { return std::uint64_t(value + (1 << 19)); };
    return field(voxel.x) << 40 | field(voxel.y) << 20 | field(voxel.z);
  }

 private:
  std::uint64_t& at(std::size_t i) { return slots_[i & (slots_.size() - 1)]; }

  std::vector<std::uint64_t> slots_;
};

LargeArray<Point> voxelise(const CompositeSurface& body, float voxel_size) {
  constexpr float kMaxArea = 10;  // In square metres, with room for a surface's slant.
  VoxelSet occupied(std::size_t(kMaxArea / (voxel_size * voxel_size)) + 1000);
  LargeArray<Point> points;
  Vec3f min{};
  for (const Surface& surface : body.surfaces()) {
    surface.for_each_sample(0.65F * voxel_size, [&](const SurfacePoint& location) {
      const Vec3f position = surface.to_position(location);
      const Vec3f scaled = position * (1 / voxel_size);
      const Vec3f voxel{std::floor(scaled.x), std::floor(scaled.y), std::floor(scaled.z)};
      std::uint64_t& slot = occupied.find_slot(VoxelSet::make_key(voxel));
      if (slot != 0 || body.is_occluded(surface, position)) return;
      slot = VoxelSet::make_key(voxel);
      min = {std::min(min.x, voxel.x), std::min(min.y, voxel.y), std::min(min.z, voxel.z)};
      points.push_back(make_point(voxel, body.compute_colour(surface, location)));
    });
  }
  for (Point& point : points) point = make_point(get_position(point) - min, get_rgb(point));
  return points;
}

LargeArray<Point> sample_surface(const CompositeSurface& body, float step) {
  std::minstd_rand random;
  // Not a standard distribution, whose numbers change between library versions: the default model
  // was fitted on these scans.
  const auto jitter = [&] { return float(random() - 1) * 0x1p-31F * 0.8F - 0.4F; };
  LargeArray<Point> points;
  for (const Surface& surface : body.surfaces()) {
    surface.for_each_sample(step, [&](const SurfacePoint& regular) {
      const float around = jitter();
      const SurfacePoint location = surface.jitter_point(regular, step, around, jitter());
      const Vec3f position = surface.to_position(location);
      if (body.is_occluded(surface, position)) return;
      points.push_back(make_point(position, body.compute_colour(surface, location)));
    });
  }
  return points;
}

// Drops evenly spaced points until `count` are left.
void subsample(LargeArray<Point>& points, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) points[i] = points[i * points.size() / count];
  points.resize(count);
}

}  // namespace

Cloud generate_cloud(const GeneratorOptions& options) {
  const CompositeSurface body(options);
  const auto sample = options.voxels ? voxelise : sample_surface;
  const auto scale_step = [&](float step, std::size_t actual_count) {
    return step * std::sqrt(float(actual_count) / float(options.points));
  };
  constexpr float kTrialStep = 0.015F;
  float step = scale_step(kTrialStep, sample(body, kTrialStep).size());
  Cloud cloud;
  cloud.has_colour = true;
  if (options.voxels) {
    cloud.points = voxelise(body, step);
    return cloud;
  }
  while (cloud.points.size() < options.points) {
    step *= 0.96F;
    cloud.points = sample_surface(body, step);
  }
  subsample(cloud.points, options.points);
  return cloud;
}

}  // namespace pcqa::synthetic
