#include "core/io/records/record_layout.h"

#include <algorithm>

#include "core/io/errors.h"
#include "core/io/format_reader.h"

namespace pcqa::io {

std::size_t Element::get_fixed_bytes() const {
  std::size_t bytes = 0;
  for (const Property& property : properties) bytes += property.get_fixed_bytes();
  return bytes;
}

bool Element::has_lists() const {
  return std::ranges::any_of(properties,
                             [](const Property& p) { return p.list_length.has_value(); });
}

void Element::throw_truncated(std::uint64_t rows_read) const {
  throw_error("the file is truncated: it ends after {} of the {} {} rows that the header declares",
              rows_read, rows, quote_text(name));
}

void check_layout_limits(const RecordLayout& layout, const InputLimits& limits) {
  const Element& points = layout.points;
  if (points.get_fixed_bytes() > kMaxRowBytes) {
    throw_error<LimitError>("a row is over the limit of {} bytes a point", kMaxRowBytes);
  }
  // A value in text takes at least a digit.
  const bool is_text = layout.traits.is_text;
  check_declared_size(points.rows, is_text ? points.properties.size() : points.get_fixed_bytes(),
                      limits);
}

}  // namespace pcqa::io
