#include "core/io/decode.h"

#include "core/io/attributes/cloud_builder.h"
#include "core/io/format_registry.h"
#include "core/io/stream/byte_reader.h"
#include "core/io/stream/decompressor.h"

namespace pcqa {
namespace {

DecodedFile decode_contents(const io::ReaderContext& context) {
  const auto format_reader = io::open_format_reader(context);
  DecodedFile decoded =
      io::build_cloud(*format_reader, context.options, context.announcer, context.workers);
  // Binary files may be padded, and a compressed one ends with its checksum.
  context.reader.skip_padding();
  return decoded;
}

}  // namespace

DecodedFile decode_file(ByteSource& source, const DecodeOptions& options, const Workers& workers) {
  io::MemoryAnnouncer announcer(options);
  io::ByteReader file(source, options.limits.max_bytes, workers);
  const auto container = io::open_decompressor(file);
  if (!container) return decode_contents({file, options, workers, announcer});

  io::ByteReader contents(*container, options.limits.max_bytes, workers, " when decompressed");
  contents.peek();  // The first frame determines the decompressor's memory.
  announcer.set_container(container->get_name(), container->estimate_memory_bytes());
  DecodedFile decoded = decode_contents({contents, options, workers, announcer});
  file.skip_padding();
  return decoded;
}

Cloud decode_cloud(ByteSource& source, const DecodeOptions& options, const Workers& workers) {
  return decode_file(source, options, workers).cloud;
}

}  // namespace pcqa
