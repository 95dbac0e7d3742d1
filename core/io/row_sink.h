#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "core/base/workers.h"
#include "core/io/scalar_type.h"

// The interface between format readers and the cloud builder: a table with one row for each point.

namespace pcqa::io {

// The values that a row can contribute to a point. Packed colour uses kRed alone.
enum Column : std::uint8_t {
  kX,
  kY,
  kZ,
  kRed,
  kGreen,
  kBlue,
  kNx,
  kNy,
  kNz,
  kReflectance,
  kUnused
};

struct Property {
  std::string name;
  ScalarType type;
  std::uint32_t count = 1;                     // A PCD field may hold several values.
  std::optional<ScalarType> list_length = {};  // A PLY list gives its count in each row.
  std::endian order = std::endian::little;
  Column column = kUnused;       // Set by bind_properties.
  bool is_packed_float = false;  // A text colour whose spelling matters. Set by bind_properties.

  std::size_t get_fixed_bytes() const { return list_length ? 0 : std::size_t{count} * type.bytes; }
};

// Consecutive rows, column by column; few enough to stay in the first-level cache.
struct RowBlock {
  static constexpr std::size_t kMaxRows = 248;  // No power of two, or columns share cache sets.

  std::size_t first_row = 0;
  std::size_t rows = 0;
  std::array<std::array<double, kMaxRows>, kUnused + 1> columns;
};

// Strided binary values, indexed by Column. `first` is null for an absent column.
using BinaryColumns = std::array<StridedScalars, kUnused + 1>;

// The columns of consecutive records at `records`, which consist of `properties` without lists.
BinaryColumns get_record_columns(const char* records, std::span<const Property> properties);

class RowSink {
 public:
  static constexpr std::size_t kMaxInterleavedRows = 2048;

  virtual ~RowSink() = default;

  // Allocates the rows before `end_row`. Must not run concurrently with a store.
  virtual void reserve_rows(std::size_t end_row) = 0;

  // Stores reserved rows, in any order. Thread-safe.
  virtual void store_block(const RowBlock& block) = 0;

  // The fast path for `rows` rows of `columns` from `row` on, which one more row must follow.
  // Returns false if they need store_block instead.
  virtual bool store_interleaved(const BinaryColumns& columns, std::size_t row, std::size_t rows,
                                 std::size_t first_row) = 0;
};

// Converts `rows` rows in parallel, and stores them from `first_row` on.
void store_columns(const BinaryColumns& columns, std::size_t first_row, std::size_t rows,
                   RowSink& sink, const Workers& workers);

// Like store_columns for rows that are already reserved, on the calling thread. Thread-safe.
void store_row_range(const BinaryColumns& columns, std::size_t first_row, std::size_t begin,
                     std::size_t end, RowSink& sink);

// Like Workers::for_each, but of several InputErrors it throws the one with the lowest index.
void for_each_with_ordered_errors(std::size_t count, const Workers& workers,
                                  const std::function<void(std::size_t)>& work);

}  // namespace pcqa::io
