#include "core/io/attributes/unnamed_triples.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/io/attributes/row_blocks.h"
#include "core/io/errors.h"
#include "core/io/stream/array_growth.h"

namespace pcqa::io {
namespace {

constexpr std::array kTripleColumns = {kRed, kNx};

// Up to 5% of normals may have another length. Without any negative component none may: such
// values are saturated colours, like (1, 0, 0), among others.
bool has_unit_length(const TripleCounts& counts) {
  const std::uint64_t tolerated = counts.has_negative ? counts.non_zero / 20 : 0;
  return counts.non_zero > 0 && counts.unit_length + tolerated >= counts.non_zero;
}

}  // namespace

UnnamedTripleConverter::UnnamedTripleConverter(const Binding& binding, const FormatTraits& traits,
                                               const DecodeOptions& options)
    : reads_colour_(binding.colour != ColourStorage::kNone), reads_normals_(binding.reads_normals) {
  while (triples_.size() < binding.unnamed_triple_count)
    triples_.emplace_back(binding, traits, options);
}

std::size_t UnnamedTripleConverter::get_bytes_per_point() const {
  const std::size_t triple_bytes =
      triples_.front().colours.get_bytes_per_point() + (reads_normals_ ? sizeof(Normal) : 0);
  return triples_.size() * triple_bytes + (triples_.size() - 1) * sizeof(Colour);
}

void UnnamedTripleConverter::reserve_rows(std::size_t end_row, std::size_t max_rows) {
  for (Triple& triple : triples_) {
    triple.colours.reserve_rows(end_row, max_rows);
    if (reads_normals_) grow_array(triple.normals, end_row, max_rows);
  }
  if (triples_.size() > 1) grow_array(second_colours_, end_row, max_rows);
}

void UnnamedTripleConverter::store_block(const RowBlock& block, bool has_dropped_rows,
                                         Point* points) {
  RowBlock values;
  for (std::size_t index = 0; index < triples_.size(); ++index) {
    copy_colour_columns(block, kTripleColumns[index], 3, has_dropped_rows ? points : nullptr,
                        values);
    store_triple(index, values, points);
  }
}

void UnnamedTripleConverter::store_strided(const BinaryColumns& columns, std::size_t row,
                                           std::size_t first_row, std::span<Point> points) {
  for (std::size_t index = 0; index < triples_.size(); ++index) {
    for_each_colour_block(
        &columns[kTripleColumns[index]], row, first_row, points,
        [&](const RowBlock& values, Point* first) { store_triple(index, values, first); });
  }
}

void UnnamedTripleConverter::store_triple(std::size_t index, const RowBlock& values,
                                          Point* points) {
  Triple& triple = triples_[index];
  if (reads_normals_) store_normals(values, kRed, triple.normals);
  const TripleCounts counts = count_triples(values);
  std::unique_lock lock(mutex_);
  triple.counts.non_zero += counts.non_zero;
  triple.counts.unit_length += counts.unit_length;
  triple.counts.has_negative |= counts.has_negative;
  if (!reads_colour_ || triple.colour_error_row < values.first_row) return;
  lock.unlock();

  std::array<Point, RowBlock::kMaxRows> scratch;
  try {
    triple.colours.store_block(values, /*has_dropped_rows=*/false,
                               index == 0 ? points : scratch.data());
  } catch (const InputError&) {
    lock.lock();
    if (values.first_row < triple.colour_error_row) {
      triple.colour_error = std::current_exception();
      triple.colour_error_row = values.first_row;
    }
    return;
  }
  if (index == 0) return;
  std::ranges::transform(std::span(scratch).first(values.rows), &second_colours_[values.first_row],
                         &Point::colour);
}

UnnamedTripleConverter::Roles UnnamedTripleConverter::assign_roles() {
  Triple& first = triples_.front();
  if (triples_.size() == 1)
    return has_unit_length(first.counts) ? Roles{.normals = &first} : Roles{.colour = &first};
  Triple& second = triples_.back();
  if (has_unit_length(first.counts) &&
      (first.counts.has_negative || !has_unit_length(second.counts)))
    return {.colour = &second, .normals = &first};
  if (has_unit_length(second.counts)) return {.colour = &first, .normals = &second};
  if (second.counts.non_zero == 0) return {.colour = &first};
  if (first.counts.non_zero == 0) return {.colour = &second};
  if (!reads_colour_) return {};
  throw_error(
      "the file has 9 unnamed columns, and neither columns 4 to 6 nor 7 to 9 have the unit length "
      "of normals; name the columns");
}

bool UnnamedTripleConverter::finish(Cloud& cloud, const Workers& workers) {
  const auto [colour, normals] = assign_roles();
  if (colour != nullptr && colour->colour_error) std::rethrow_exception(colour->colour_error);
  if (reads_colour_ && colour != &triples_.front()) {
    workers.for_each_range(cloud.points.size(), 1UZ << 16, [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i)
        cloud.points[i].colour = colour != nullptr ? second_colours_[i] : Colour{};
    });
  }
  if (colour != nullptr) colour->colours.finish(cloud, workers);
  if (normals == nullptr) return false;

  if (reads_colour_ && !normals->counts.has_negative && !normals->colour_error &&
      (colour == nullptr || has_unit_length(colour->counts))) {
    const int first_column = normals == &triples_.front() ? 4 : 7;
    cloud.findings.push_back(
        {"columns_ambiguous",
         fmt::format("columns {} to {} have unit length and were read as normals, but may be "
                     "colours, since no value is negative; name the columns",
                     first_column, first_column + 2)});
  }
  if (reads_normals_) {
    cloud.normals = std::move(normals->normals);
    cloud.normals.resize(cloud.points.size());
  }
  return true;
}

}  // namespace pcqa::io
