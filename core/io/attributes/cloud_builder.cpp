#include "core/io/attributes/cloud_builder.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "core/io/attributes/binding.h"
#include "core/io/attributes/colour_converter.h"
#include "core/io/attributes/interleaved_rows.h"
#include "core/io/attributes/position_converter.h"
#include "core/io/attributes/row_blocks.h"
#include "core/io/attributes/scaled_position_converter.h"
#include "core/io/attributes/unnamed_triples.h"
#include "core/io/errors.h"
#include "core/io/stream/array_growth.h"
#include "core/io/stream/page_populator.h"

namespace pcqa::io {
namespace {

// Sets non-finite values to 0, and derives the peak. Floats that are all integral are treated as
// integers, so that the result does not depend on the type that a writer chose.
void finalize_reflectance(ScalarType type, Cloud& cloud) {
  cloud.has_integer_reflectance = true;
  cloud.reflectance_peak = 65535;
  if (type.kind != ScalarType::kFloat) return;
  const std::span<float> values = cloud.reflectance;
  std::uint64_t non_finite_count = 0;
  const auto is_in_unit_range = [](float value) { return (value >= 0) & (value <= 1); };
  auto outlier_count =
      static_cast<std::size_t>(std::ranges::count_if(values, std::not_fn(is_in_unit_range)));
  if (outlier_count > 0) {
    outlier_count = 0;
    for (float& value : values) {
      if (!std::isfinite(value)) {
        value = 0;
        ++non_finite_count;
      }
      outlier_count += value < -1 || value >= 2;  // Less is a decoder's overshoot.
    }
  }
  if (non_finite_count > 0) {
    cloud.findings.push_back(
        {"invalid_reflectance",
         fmt::format("{} of {} reflectance values were NaN or infinite and were set to 0",
                     non_finite_count, values.size())});
  }
  const bool is_unit_range = outlier_count <= values.size() / 1000;
  if (is_unit_range) cloud.reflectance_peak = 1;
  cloud.has_integer_reflectance = !is_unit_range && std::ranges::all_of(values, [](float value) {
    return std::abs(value) > 0x1p24F || is_integer(value);
  });
}

// The attributes that the builder converts itself.
Binding exclude_unnamed_triples(Binding binding) {
  if (binding.unnamed_triple_count == 0) return binding;
  binding.colour = ColourStorage::kNone;
  binding.reads_normals = false;
  return binding;
}

class CloudBuilder final : public RowSink {
 public:
  CloudBuilder(const Binding& binding, const FormatTraits& traits, std::uint64_t row_count,
               const DecodeOptions& options, MemoryAnnouncer& announcer, const Workers& workers)
      : binding_(exclude_unnamed_triples(binding)),
        has_exact_count_(traits.declares_row_count),
        max_rows_(has_exact_count_ ? row_count
                                   : std::min(options.limits.max_points, kMaxAddressableRows)),
        announced_rows_(row_count),
        announcer_(announcer),
        populator_(workers),
        positions_(traits.scaling ? Precision::kFloat : binding.precision, options.origin),
        colours_(binding_, traits, options) {
    if (binding.unnamed_triple_count > 0) unnamed_triples_.emplace(binding, traits, options);
    if (traits.scaling) scaled_positions_.emplace(*traits.scaling, options.origin);
  }

  // Upper bound of the memory for `rows` rows, including the resulting cloud.
  std::uint64_t estimate_memory_bytes(std::uint64_t rows) const {
    const std::size_t row_bytes = sizeof(Point) + (binding_.reads_normals ? sizeof(Normal) : 0) +
                                  (binding_.reads_reflectance ? sizeof(float) : 0) +
                                  positions_.get_bytes_per_point() +
                                  colours_.get_bytes_per_point() +
                                  (unnamed_triples_ ? unnamed_triples_->get_bytes_per_point() : 0);
    // A growing array is held twice. Without a count, its last huge page may be nearly unused.
    constexpr std::uint64_t kMaxArrayCount = 7;
    return (rows + get_previous_capacity(rows, max_rows_)) * row_bytes +
           (has_exact_count_ ? 0 : kMaxArrayCount * kHugePageBytes);
  }

  void reserve_rows(std::size_t end_row) override {
    if (end_row > max_rows_)
      throw_error<LimitError>("the file is over the limit of {} points", max_rows_);
    if (end_row > announced_rows_) {
      announced_rows_ = std::min<std::uint64_t>(end_row + end_row / 8, max_rows_);
      announcer_.resize_cloud(announced_rows_, estimate_memory_bytes(announced_rows_));
    }
    row_count_ = std::max(row_count_, end_row);
    grow_array(cloud_.points, end_row, max_rows_);
    if (has_exact_count_) {
      populator_.populate_ahead(std::as_writable_bytes(std::span(cloud_.points)),
                                end_row * sizeof(Point));
    }
    if (binding_.reads_normals) grow_array(cloud_.normals, end_row, max_rows_);
    if (binding_.reads_reflectance) grow_array(cloud_.reflectance, end_row, max_rows_);
    positions_.reserve_rows(end_row, max_rows_);
    colours_.reserve_rows(end_row, max_rows_);
    if (unnamed_triples_) unnamed_triples_->reserve_rows(end_row, max_rows_);
  }

  void store_block(const RowBlock& block) override {
    Point* const points = &cloud_.points[block.first_row];
    bool has_dropped_rows = false;
    if (scaled_positions_) {
      scaled_positions_->store_block(block, points);
    } else {
      has_dropped_rows = positions_.store_block(block, points);
    }
    colours_.store_block(block, has_dropped_rows, points);
    if (unnamed_triples_) unnamed_triples_->store_block(block, has_dropped_rows, points);
    if (binding_.reads_reflectance) {
      std::copy_n(block.columns[kReflectance].begin(), block.rows,
                  &cloud_.reflectance[block.first_row]);
    }
    if (binding_.reads_normals) store_normals(block, kNx, cloud_.normals);
  }

  bool store_interleaved(const BinaryColumns& columns, std::size_t row, std::size_t rows,
                         std::size_t first_row) override {
    if (binding_.reads_normals) return false;
    const std::span points(&cloud_.points[first_row], rows);
    if (scaled_positions_) {
      scaled_positions_->store_interleaved(columns[kX], row, points);
    } else {
      const auto interleaved = InterleavedRows::from_columns(columns, binding_.colour);
      if (!interleaved || !positions_.accept_narrowed(interleaved->narrow_rows(row, points),
                                                      columns[kX], row, first_row, points))
        return false;
    }
    if (colours_.has_ambiguous_range()) colours_.store_strided(columns, row, first_row, points);
    if (unnamed_triples_) unnamed_triples_->store_strided(columns, row, first_row, points);
    if (binding_.reads_reflectance)
      columns[kReflectance].read(row, std::span(&cloud_.reflectance[first_row], rows));
    return true;
  }

  // Call once, after every row has been stored.
  DecodedFile finish(const Workers& workers) {
    if (row_count_ != announced_rows_)
      announcer_.resize_cloud(row_count_, estimate_memory_bytes(row_count_));
    resize_arrays(row_count_);
    cloud_.dropped = positions_.get_dropped_count();
    CloudHeader header = announcer_.get_header();
    colours_.finish(cloud_, workers);
    if (unnamed_triples_) header.has_normals = unnamed_triples_->finish(cloud_, workers);
    cloud_.origin = scaled_positions_ ? scaled_positions_->finish(cloud_.points, workers)
                                      : positions_.finish(cloud_.points, workers);
    if (cloud_.dropped > 0) remove_dropped_points(workers);
    if (binding_.reads_reflectance) finalize_reflectance(*binding_.reflectance_type, cloud_);
    if (binding_.is_gaussian_splat) {
      cloud_.no_score_reason =
          "the cloud consists of Gaussian splats, whose opacity, scale and rotation are not "
          "compared";
    }
    header.has_colour = cloud_.has_colour;
    return {std::move(header), std::move(cloud_),
            scaled_positions_ ? scaled_positions_->get_bounds() : positions_.get_bounds()};
  }

 private:
  // Keeps size computations from overflowing if InputLimits::max_points is unlimited.
  static constexpr std::uint64_t kMaxAddressableRows = std::uint64_t{1} << 40;

  void resize_arrays(std::size_t rows) {
    cloud_.points.resize(rows);
    if (!cloud_.normals.empty()) cloud_.normals.resize(rows);
    if (binding_.reads_reflectance) cloud_.reflectance.resize(rows);
  }

  void remove_dropped_points(const Workers& workers) {
    constexpr std::size_t kRowsBetweenPolls = 1UZ << 20;
    std::size_t kept = 0;
    for (std::size_t row = 0; row < row_count_; ++row) {
      if (row % kRowsBetweenPolls == 0) workers.check_cancelled();
      if (is_dropped(cloud_.points[row])) continue;
      cloud_.points[kept] = cloud_.points[row];
      if (!cloud_.normals.empty()) cloud_.normals[kept] = cloud_.normals[row];
      if (binding_.reads_reflectance) cloud_.reflectance[kept] = cloud_.reflectance[row];
      ++kept;
    }
    resize_arrays(kept);
  }

  const Binding binding_;
  const bool has_exact_count_;
  const std::uint64_t max_rows_;
  std::uint64_t announced_rows_;
  std::size_t row_count_ = 0;
  MemoryAnnouncer& announcer_;
  PagePopulator populator_;
  PositionConverter positions_;
  std::optional<ScaledPositionConverter> scaled_positions_;  // Replaces `positions_` if set.
  ColourConverter colours_;
  std::optional<UnnamedTripleConverter> unnamed_triples_;
  Cloud cloud_;
};

}  // namespace

DecodedFile build_cloud(FormatReader& reader, const DecodeOptions& options,
                        MemoryAnnouncer& announcer, const Workers& workers) {
  const FormatTraits traits = reader.get_traits();
  const Binding binding = bind_properties(reader.get_properties(), traits, options);
  const std::uint64_t row_count = reader.get_row_count();
  CloudBuilder builder(binding, traits, row_count, options, announcer, workers);
  announcer.announce({.format = reader.get_description(),
                      .points = row_count,
                      .has_colour = binding.colour != ColourStorage::kNone,
                      .has_normals = binding.has_normals,
                      .has_reflectance = binding.reflectance_type.has_value(),
                      .decode_bytes = builder.estimate_memory_bytes(row_count)},
                     reader.estimate_memory_bytes());
  reader.read_rows(builder, workers);
  DecodedFile decoded = builder.finish(workers);
  decoded.cloud.findings.append_range(reader.get_findings());
  return decoded;
}

}  // namespace pcqa::io
