#include "tests/synthetic/materials.h"

#include <array>
#include <cstdint>
#include <numbers>

namespace pcqa::synthetic {
namespace {

constexpr float kTurn = 2 * std::numbers::pi_v<float>;

constexpr Vec3f kCream{236, 222, 194};
constexpr Vec3f kCrimson{182, 44, 52};
constexpr Vec3f kGold{230, 170, 62};
constexpr Vec3f kNavy{38, 50, 98};
constexpr Vec3f kTeal{36, 128, 132};

// From 0 to 1.
float hash_lattice_point(int x, int y, int z) {
  std::uint32_t bits = x * 0x8DA6B343U + y * 0xD8163841U + z * 0xCB1AB31FU;
  bits = (bits ^ (bits >> 15)) * 0x2C1B3C6DU;
  bits = (bits ^ (bits >> 13)) * 0x297A2D39U;
  return float(bits >> 8) / (1 << 24);
}

float get_fractional_part(float value) { return value - std::floor(value); }

// From 0 at whole numbers to 1 halfway between them.
float compute_triangle_wave(float value) {
  return 1 - std::abs(2 * get_fractional_part(value) - 1);
}

// `ink` where `distance` is negative, with a soft edge.
Vec3f blend_pattern(Vec3f ground, Vec3f ink, float distance, float edge = 0.03F) {
  return ground + (ink - ground) * std::clamp(0.5F - distance / edge, 0.F, 1.F);
}

Vec3f add_mottling(Vec3f colour, Vec3f position, float depth) {
  return colour * (1 + depth * (compute_value_noise(position) +
                                0.5F * compute_value_noise(position * 2.7F)));
}

// A staggered lattice of flowers, one to each unit square.
Vec3f shade_flowers(Vec3f ground, Vec3f petal, Vec3f heart, float u, float v) {
  const float x = get_fractional_part(u + 0.5F * std::floor(v)) - 0.5F;
  const float y = get_fractional_part(v) - 0.5F;
  const float radius = std::sqrt(x * x + y * y);
  const float outline = 0.33F + 0.1F * std::cos(6 * std::atan2(y, x));
  const Vec3f petals = blend_pattern(ground, petal * (0.75F + 0.7F * radius), radius - outline);
  return blend_pattern(petals, heart, radius - 0.12F);
}

}  // namespace

float compute_value_noise(Vec3f position) {
  const Vec3f corner{std::floor(position.x), std::floor(position.y), std::floor(position.z)};
  const auto ease = [](float t) { return t * t * (3 - 2 * t); };
  const auto blend = [](float a, float b, float t) { return a + (b - a) * t; };
  const Vec3f in = position - corner;
  const auto row = [&](int dy, int dz) {
    const int x = int(corner.x), y = int(corner.y) + dy, z = int(corner.z) + dz;
    return blend(hash_lattice_point(x, y, z), hash_lattice_point(x + 1, y, z), ease(in.x));
  };
  const auto sheet = [&](int dz) { return blend(row(0, dz), row(1, dz), ease(in.y)); };
  return 2 * blend(sheet(0), sheet(1), ease(in.z)) - 1;
}

Vec3f shade_blossoms(const SurfacePoint& location) {
  return shade_flowers(add_mottling(kTeal, location.local * 30, 0.15F), kCream, kCrimson,
                       location.angle / kTurn * 10, location.local.y * 13);
}

Vec3f shade_denim(const SurfacePoint& location) {
  const Vec3f cloth =
      add_mottling({66, 92, 134}, {location.angle * 3, location.local.y * 45, 0}, 0.16F);
  return blend_pattern(cloth, kGold, std::abs(std::abs(location.angle) - kTurn / 4) - 0.02F);
}

Vec3f shade_face(const SurfacePoint& location) {
  const float side = std::abs(location.angle);
  const auto oval = [&](float angle, float along, float width, float height) {
    return std::hypot((side - angle) / width, (location.along - along) / height) - 1;
  };
  Vec3f colour =
      blend_pattern(shade_skin(location), {222, 138, 122}, oval(0.62F, 0.38F, 0.12F, 0.04F), 3);
  colour = blend_pattern(colour, kCrimson, oval(0, 0.25F, 0.27F, 0.028F), 0.4F);
  colour = blend_pattern(colour, kCream, oval(0.38F, 0.52F, 0.18F, 0.028F), 0.4F);
  colour = blend_pattern(colour, kNavy, oval(0.38F, 0.52F, 0.08F, 0.028F), 0.4F);
  colour = blend_pattern(colour, {80, 50, 34}, oval(0.4F, 0.6F, 0.22F, 0.012F), 0.4F);
  const Vec3f hair = add_mottling({92, 56, 36}, {location.angle * 22, location.along * 3, 0}, 0.3F);
  return blend_pattern(colour, hair, std::max(0.76F - 0.25F * side * side, 0.15F) - location.along);
}

Vec3f shade_leather(const SurfacePoint& location) {
  return add_mottling({116, 72, 44}, location.local * 50, 0.18F);
}

Vec3f shade_moss(const SurfacePoint& location) {
  const Vec3f green = add_mottling({84, 122, 52}, location.local * 45, 0.3F);
  return blend_pattern(green, shade_leather(location),
                       compute_value_noise(location.local * 9) + 0.3F, 0.3F);
}

Vec3f shade_plaid(const SurfacePoint& location) {
  Vec3f colour = kCrimson;
  for (const float thread : {location.angle / kTurn * 8, location.local.y * 11}) {
    colour = blend_pattern(colour, (colour + kNavy) * 0.45F, compute_triangle_wave(thread) - 0.4F,
                           0.08F);
    colour = blend_pattern(colour, kGold, 0.92F - compute_triangle_wave(thread), 0.08F);
  }
  return colour;
}

Vec3f shade_porcelain(const SurfacePoint& location) {
  const Vec3f vines = blend_pattern(
      kCream, kTeal, std::abs(compute_value_noise(location.local * 14)) - 0.07F, 0.06F);
  const Vec3f glaze = shade_flowers(vines, {44, 78, 168}, kGold, location.angle / kTurn * 12,
                                    location.local.y * 4.5F);
  return blend_pattern(glaze, kGold, 0.44F - std::abs(location.along - 0.5F), 0.004F);
}

Vec3f shade_skin(const SurfacePoint& location) {
  return add_mottling({216, 164, 132}, location.local * 35, 0.04F);
}

Vec3f shade_speckled(const SurfacePoint& location) {
  const Vec3f cap = blend_pattern(add_mottling({204, 58, 34}, location.local * 12, 0.15F), kCream,
                                  0.45F - compute_value_noise(location.local * 17), 0.1F);
  return blend_pattern(cap, kCream * (0.6F + 0.35F * compute_triangle_wave(location.angle * 12)),
                       location.along - 0.1F);
}

Vec3f shade_straw(const SurfacePoint& location) {
  const float extent = location.local.y + std::hypot(location.local.x, location.local.z);
  return add_mottling({214, 186, 130}, {location.angle * 9, extent * 90, 0}, 0.14F);
}

Vec3f shade_woven_bands(const SurfacePoint& location) {
  constexpr std::array kGrounds{kCrimson, kGold, Vec3f{206, 96, 48}, kCrimson};
  const float u = location.angle / kTurn;
  const float v = location.along * 7;
  const Vec3f ground = kGrounds[int(v) % kGrounds.size()];
  const float chevron =
      std::abs(get_fractional_part(v) - 0.3F - 0.4F * compute_triangle_wave(u * 26));
  const Vec3f band = int(v) % 2 == 0 ? shade_flowers(ground, kCream, kTeal, u * 16, v)
                                     : blend_pattern(blend_pattern(ground, kNavy, chevron - 0.15F),
                                                     kCream, chevron - 0.04F);
  return blend_pattern(band, kTeal, compute_triangle_wave(v) - 0.09F);
}

}  // namespace pcqa::synthetic
