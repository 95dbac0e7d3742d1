#include "core/io/row_sink.h"

#include <algorithm>
#include <exception>
#include <vector>

#include "core/base/error.h"

namespace pcqa::io {

BinaryColumns get_record_columns(const char* records, std::span<const Property> properties) {
  BinaryColumns columns{};
  std::ptrdiff_t offset = 0;
  for (const Property& property : properties) {
    columns[property.column] = {records + offset, 0, property.type, property.order};
    offset += property.get_fixed_bytes();
  }
  for (StridedScalars& column : columns) column.stride = offset;
  return columns;
}

void store_row_range(const BinaryColumns& columns, std::size_t first_row, std::size_t begin,
                     std::size_t end, RowSink& sink) {
  std::size_t row = begin;
  while (row + 1 < end) {
    const std::size_t rows = std::min(RowSink::kMaxInterleavedRows, end - 1 - row);
    if (!sink.store_interleaved(columns, row, rows, first_row + row)) break;
    row += rows;
  }

  RowBlock block;
  for (; row < end; row += block.rows) {
    block.first_row = first_row + row;
    block.rows = std::min(RowBlock::kMaxRows, end - row);
    for (int column = 0; column < kUnused; ++column) {
      if (columns[column].first == nullptr) continue;
      columns[column].read(row, std::span(block.columns[column]).first(block.rows));
    }
    sink.store_block(block);
  }
}

void store_columns(const BinaryColumns& columns, std::size_t first_row, std::size_t rows,
                   RowSink& sink, const Workers& workers) {
  // A chunk of up to 1 MiB is usually one part: waking a worker for it would only add CPU time.
  constexpr std::size_t kPartRows = 100'000;
  sink.reserve_rows(first_row + rows);
  for_each_with_ordered_errors((rows + kPartRows - 1) / kPartRows, workers, [&](std::size_t part) {
    store_row_range(columns, first_row, part * kPartRows, std::min(rows, (part + 1) * kPartRows),
                    sink);
  });
}

void for_each_with_ordered_errors(std::size_t count, const Workers& workers,
                                  const std::function<void(std::size_t)>& work) {
  std::vector<std::exception_ptr> errors(count);
  workers.for_each(count, [&](std::size_t part) {
    try {
      work(part);
    } catch (const InputError&) {
      errors[part] = std::current_exception();
    }
  });
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace pcqa::io
