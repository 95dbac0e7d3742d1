#include "tests/synthetic/shapes.h"

#include <array>

namespace pcqa::synthetic {
namespace {

using PartList = std::vector<Part>;

// A limb that reaches a little past both joints, so that it overlaps its neighbours.
Part make_limb(Vec3f from, Vec3f to, std::vector<float> radii, Material material) {
  const Vec3f axis = normalize(to - from);
  return {from - axis * radii.front(), to + axis * radii.back(), std::move(radii), material};
}

void add_head(PartList& parts, Material hat, float brim) {
  parts.push_back(make_limb({0, 1.42F, 0}, {0, 1.52F, 0}, {0.05F, 0.042F}, shade_skin));
  parts.push_back(
      {{0, 1.485F, 0.015F}, {0, 1.72F, 0}, {0.075F, 0.09F, 0.09F}, shade_face, 1.1F, 0.45F});
  parts.push_back(make_limb({0, 1.6F, 0.095F}, {0, 1.58F, 0.105F}, {0.008F, 0.013F}, shade_skin));
  parts.push_back({{0, 1.665F, 0}, {0, 1.69F, -0.006F}, {brim, brim * 0.8F}, hat, 1, 0.5F});
  parts.push_back({{0, 1.66F, 0}, {0, 1.77F, -0.025F}, {0.1F, 0.085F}, hat, 1.1F, 0.3F});
}

// `extent` leads from the shoulder to the elbow, and `bend` from there to the wrist.
void add_arm(PartList& parts, float side, Vec3f extent, Vec3f bend, Material upper,
             Material lower) {
  const Vec3f shoulder{0.165F * side, 1.39F, 0};
  const Vec3f elbow = shoulder + normalize(extent) * 0.27F;
  const Vec3f wrist = elbow + normalize(bend) * 0.23F;
  parts.push_back(make_limb(shoulder, elbow, {0.056F, 0.054F, 0.042F}, upper));
  parts.push_back(make_limb(elbow, wrist, {0.038F, 0.038F, 0.026F}, lower));
  parts.push_back(
      {wrist, wrist + normalize(bend) * 0.15F, {0.03F, 0.044F, 0.025F}, shade_skin, 0.5F});
}

void add_shoe(PartList& parts, Vec3f ankle) {
  parts.push_back(make_limb(ankle + Vec3f{0, -0.03F, -0.01F}, ankle + Vec3f{0, -0.045F, 0.14F},
                            {0.045F, 0.044F, 0.03F}, shade_leather));
}

PartList make_dancer(float phase) {
  const float sway = std::sin(phase);
  PartList parts{
      {{0.05F * sway, 0.26F, 0},
       {0, 1.12F, 0},
       {0.37F, 0.32F, 0.26F, 0.2F, 0.11F},
       shade_woven_bands,
       0.85F,
       0.03F,
       0.1F},
      {{0, 1, 0}, {0, 1.47F, 0}, {0.12F, 0.12F, 0.15F, 0.165F, 0.17F}, shade_blossoms, 0.7F, 0.2F},
      {{0, 1.05F, 0}, {0, 1.12F, 0}, {0.145F, 0.135F}, shade_leather, 0.85F, 0.15F}};
  add_head(parts, shade_straw, 0.2F);
  add_arm(parts, 1, {1, 0.1F + 0.3F * sway, 0.1F}, {0.3F + 0.3F * sway, 1, 0.3F}, shade_blossoms,
          shade_skin);
  add_arm(parts, -1, {-0.8F, -1, -0.1F}, {-1, -0.6F + 0.4F * sway, 0.6F}, shade_blossoms,
          shade_skin);
  for (const float side : {-1.F, 1.F}) {
    const Vec3f ankle{0.09F * side, 0.08F, 0.05F * side * std::cos(phase)};
    parts.push_back(make_limb({0.09F * side, 0.4F, 0}, ankle, {0.055F, 0.05F, 0.032F}, shade_skin));
    add_shoe(parts, ankle);
  }
  return parts;
}

PartList make_hiker(float phase) {
  PartList parts{
      {{0, 0.84F, 0}, {0, 1.48F, 0}, {0.19F, 0.17F, 0.18F, 0.19F}, shade_plaid, 0.68F, 0.16F},
      {{0, 0.98F, -0.19F}, {0, 1.44F, -0.17F}, {0.16F, 0.14F}, shade_moss, 0.7F, 0.2F},
      make_limb({-0.15F, 1.49F, -0.19F}, {0.15F, 1.49F, -0.19F}, {0.06F, 0.06F},
                shade_woven_bands)};
  add_head(parts, shade_leather, 0.15F);
  for (const float side : {-1.F, 1.F}) {
    const float stride = side * std::cos(phase);
    const Vec3f knee{0.11F * side, 0.5F, 0.04F + 0.13F * stride};
    const Vec3f ankle{0.12F * side, 0.08F, 0.24F * stride - 0.03F};
    parts.push_back(
        make_limb({0.085F * side, 0.88F, 0}, knee, {0.092F, 0.085F, 0.066F}, shade_denim));
    parts.push_back(make_limb(knee, ankle, {0.064F, 0.062F, 0.046F}, shade_denim));
    add_shoe(parts, ankle);
    add_arm(parts, side, {0.35F * side, -1, -0.4F * stride}, {0.1F * side, -1, 0.6F - stride / 2},
            shade_plaid, shade_plaid);
  }
  return parts;
}

PartList make_teapot(float phase) {
  const float lid = 0.88F + 0.03F * std::sin(phase);
  PartList parts{
      {{0, 0, 0},
       {0, 0.92F, 0},
       {0.36F, 0.56F, 0.6F, 0.52F, 0.3F},
       shade_porcelain,
       1,
       0.04F,
       0.02F},
      {{0, lid, 0}, {0, lid + 0.16F, 0}, {0.33F, 0.26F, 0.08F}, shade_woven_bands, 1, 0.2F},
      {{0, lid + 0.13F, 0}, {0, lid + 0.27F, 0}, {0.07F, 0.07F}, shade_straw},
      make_limb({0.5F, 0.35F, 0}, {0.78F, 0.52F, 0}, {0.13F, 0.085F}, shade_porcelain),
      make_limb({0.78F, 0.52F, 0}, {0.95F, 0.86F, 0}, {0.085F, 0.045F}, shade_porcelain)};
  const auto handle = [](int joint) {
    const float angle = 0.45F * float(joint - 4);
    return Vec3f{-0.56F - 0.32F * std::cos(angle), 0.5F + 0.27F * std::sin(angle), 0};
  };
  for (int joint = 0; joint < 8; ++joint) {
    parts.push_back(make_limb(handle(joint), handle(joint + 1), {0.045F, 0.045F}, shade_straw));
  }
  return parts;
}

PartList make_toadstools(float phase) {
  PartList parts{{{0, 0, 0}, {0, 0.16F, 0}, {0.75F, 0.68F, 0.4F}, shade_moss, 0.8F, 0.3F, 0.06F}};
  // The place on the ground as x and z, and the height as y.
  for (const Vec3f stool :
       {Vec3f{-0.12F, 1.2F, -0.1F}, {0.36F, 0.7F, 0.14F}, {-0.4F, 0.45F, 0.26F}}) {
    const float size = stool.y;
    const Vec3f foot{stool.x, 0.08F, stool.z};
    const Vec3f up =
        normalize({0.4F * stool.x + 0.06F * std::sin(phase + 5 * size), 1, 0.3F * stool.z});
    parts.push_back(make_limb(foot + up * (0.1F * size), foot + up * (0.8F * size),
                              {0.11F * size, 0.075F * size, 0.065F * size}, shade_straw));
    parts.push_back({foot + up * (0.75F * size),
                     foot + up * size,
                     {0.42F * size, 0.38F * size, 0.3F * size, 0.14F * size},
                     shade_speckled,
                     1,
                     0.12F,
                     0.03F});
  }
  return parts;
}

}  // namespace

std::vector<Part> make_parts(unsigned variant, float phase) {
  constexpr std::array<PartList (*)(float), kShapeCount> kShapes{make_dancer, make_hiker,
                                                                 make_teapot, make_toadstools};
  return kShapes[variant % kShapeCount](phase);
}

}  // namespace pcqa::synthetic
