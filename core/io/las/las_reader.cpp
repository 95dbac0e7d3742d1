#include "core/io/las/las_reader.h"

#include <utility>

#include "core/io/las/las_header.h"
#include "core/io/laz/laz_reader.h"
#include "core/io/records/record_reader.h"

namespace pcqa::io {

bool has_las_signature(ByteReader& reader) { return reader.starts_with(kLasMagic); }

std::unique_ptr<FormatReader> open_las_reader(const ReaderContext& context) {
  LasHeader header = read_las_header(context.reader, context.options.limits);
  if (header.is_compressed) return open_laz_reader(context, std::move(header));
  RecordLayout layout;
  layout.format = header.get_description();
  layout.traits = header.get_traits();
  layout.points = {"point", header.point_count,
                   make_las_properties(header.record_bytes, header.get_colour_offset())};
  layout.has_trailer = header.has_trailer;
  return open_record_reader(context, std::move(layout));
}

}  // namespace pcqa::io
