#pragma once

#include <memory>
#include <optional>

#include "core/io/format_reader.h"
#include "core/io/records/record_layout.h"

namespace pcqa::io {

// Opens a body that consists of one record for each point, as in PLY, PCD, LAS and NumPy files.
// The stream is at the start of the body. Throws LimitError if `layout` exceeds the limits.
std::unique_ptr<FormatReader> open_record_reader(const ReaderContext& context, RecordLayout layout);

// These store `layout.points` in `sink`, and skip the other elements.
void read_text_body(const ReaderContext& context, const RecordLayout& layout, RowSink& sink);
// Returns a finding if it ignored unexplained bytes after the body.
std::optional<Finding> read_binary_body(const ReaderContext& context, const RecordLayout& layout,
                                        RowSink& sink);

}  // namespace pcqa::io
