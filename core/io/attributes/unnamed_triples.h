#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <mutex>
#include <span>

#include "core/base/workers.h"
#include "core/cloud/cloud.h"
#include "core/io/attributes/binding.h"
#include "core/io/attributes/block_kernels.h"
#include "core/io/attributes/colour_converter.h"

namespace pcqa::io {

// Converts the one or two triples of unnamed columns that follow x, y and z. Whether a triple is
// colour or normals depends on all its rows, so it is converted both ways until the last one.
class UnnamedTripleConverter {
 public:
  UnnamedTripleConverter(const Binding& binding, const FormatTraits& traits,
                         const DecodeOptions& options);

  std::size_t get_bytes_per_point() const;
  void reserve_rows(std::size_t end_row, std::size_t max_rows);

  // Like those of ColourConverter, for both triples. Thread-safe.
  void store_block(const RowBlock& block, bool has_dropped_rows, Point* points);
  void store_strided(const BinaryColumns& columns, std::size_t row, std::size_t first_row,
                     std::span<Point> points);

  // Sets the colour and the normals of `cloud`, and returns whether the file has normals. Throws
  // InputError if the triples have no valid interpretation.
  bool finish(Cloud& cloud, const Workers& workers);

 private:
  struct Triple {
    ColourConverter colours;
    LargeArray<Normal> normals;
    TripleCounts counts;
    // The first reason why the values are not colours, which is an error only if they must be.
    std::exception_ptr colour_error;
    std::size_t colour_error_row = SIZE_MAX;

    Triple(const Binding& binding, const FormatTraits& traits, const DecodeOptions& options)
        : colours(binding, traits, options) {}
  };

  // Either is null if the file lacks that attribute.
  struct Roles {
    Triple* colour = nullptr;
    Triple* normals = nullptr;
  };

  // `values` has the triple in the colour columns.
  void store_triple(std::size_t index, const RowBlock& values, Point* points);
  Roles assign_roles();

  const bool reads_colour_;
  const bool reads_normals_;
  std::deque<Triple> triples_;
  LargeArray<Colour> second_colours_;  // The points hold those of the first triple.
  std::mutex mutex_;
};

}  // namespace pcqa::io
