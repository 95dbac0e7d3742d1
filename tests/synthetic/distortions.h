#pragma once

#include <array>

#include "core/cloud/cloud.h"

// Lengths are in the cloud's own unit, colour amounts in 8-bit levels, and fractions from 0 to 1.
namespace pcqa::synthetic {

// ---- What codecs and capture do ----

// Like an octree codec's rate ladder: level 0 is a copy, 1 its highest rate and 6 its lowest.
Cloud compress(Cloud cloud, unsigned level);
constexpr unsigned kMaxDistortionLevel = 6;

// Moves the points to a grid, where those that meet become one with their mean colour.
Cloud quantise_geometry(Cloud cloud, float step);
// Quantises the coefficients of a spatial Haar transform, which gives a codec's blur and blocks.
Cloud quantise_colour(Cloud cloud, float step);
// Gaussian, on each coordinate or channel.
Cloud add_geometry_noise(Cloud cloud, float sigma, unsigned seed = 1);
Cloud add_colour_noise(Cloud cloud, float sigma, unsigned seed = 1);
Cloud keep_random(Cloud cloud, double fraction, unsigned seed = 1);

// ---- What broken pipelines do ----

// Removes the points with the highest y.
Cloud remove_top(Cloud cloud, double fraction);
// Adds points of random colour all through the bounding box.
Cloud add_outliers(Cloud cloud, std::size_t count, unsigned seed = 1);
Cloud set_colour_black(Cloud cloud);
Cloud convert_to_greyscale(Cloud cloud);  // Keeps the brightness.
// New red, green and blue are the old channels with these numbers: {2, 1, 0} swaps red and blue.
Cloud permute_channels(Cloud cloud, std::array<int, 3> sources);
// Each position becomes position * scale + offset.
Cloud transform(Cloud cloud, double scale, Vec3d offset = {});
// About an axis through the origin.
Cloud rotate(Cloud cloud, Vec3f axis, float degrees);

// The longest side of the bounding box.
float get_longest_extent(const Cloud& cloud);

}  // namespace pcqa::synthetic
