#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/io/text/text_dialect.h"

namespace pcqa::io {

// Finds the decimal mark of a text body, from its first number with a point or a comma. Any number
// of rows with integers, which parse equally with both marks, may precede it.
class DecimalMarkDetector {
 public:
  // Call it for each chunk in order, before the chunk is parsed. Sets `dialect.has_decimal_comma`.
  void inspect_chunk(const TextChunk& chunk, std::span<const Property> properties,
                     TextDialect& dialect);

  // Throws InputError if every comma so far could also be a thousands separator.
  void check_unambiguous() const;

 private:
  void inspect_field(std::string_view field, TextDialect& dialect);

  bool is_decided_ = false;
  std::string ambiguous_field_;
  std::vector<std::string_view> fields_;
};

}  // namespace pcqa::io
