#include "core/io/format_registry.h"

#include <algorithm>
#include <ranges>
#include <string_view>

#include "core/io/draco/draco_reader.h"
#include "core/io/errors.h"
#include "core/io/kitti/kitti_reader.h"
#include "core/io/las/las_reader.h"
#include "core/io/npy/npy_reader.h"
#include "core/io/pcd/pcd_reader.h"
#include "core/io/ply/ply_reader.h"
#include "core/io/records/header_tokenizer.h"
#include "core/io/text/text_reader.h"
#include "core/io/unsupported_formats.h"

namespace pcqa::io {
namespace {

struct FormatDescriptor {
  std::string_view name;                      // The value of DecodeOptions::format.
  bool (*has_signature)(ByteReader& reader);  // Consumes nothing. Null for a headerless format.
  std::unique_ptr<FormatReader> (*open_reader)(const ReaderContext& context);
  std::string_view name_suffix = {};  // Identifies a headerless format.
};

// In order of detection. Text has the weakest signature.
constexpr FormatDescriptor kFormats[] = {
    {"draco", has_draco_signature, open_draco_reader},
    {"las", has_las_signature, open_las_reader},
    {"laz", has_las_signature, open_las_reader},
    {"npy", has_npy_signature, open_npy_reader},
    {"ply", has_ply_signature, open_ply_reader},
    {"pcd", has_pcd_signature, open_pcd_reader},
    {"text", has_text_signature, open_text_reader},
    {"nuscenes", nullptr, open_nuscenes_reader, ".pcd.bin"},
    {"kitti", nullptr, open_kitti_reader, ".bin"},
};

// Ignores letter case and the suffix of a compressed file.
bool has_name_suffix(const std::string& name, std::string_view suffix) {
  const std::string lower_case_name = to_lower_case(name);
  std::string_view stem = lower_case_name;
  for (const std::string_view compression : {".gz", ".zst", ".zstd"}) {
    if (stem.ends_with(compression)) stem.remove_suffix(compression.size());
  }
  return stem.ends_with(suffix);
}

void skip_byte_order_mark(ByteReader& reader) {
  constexpr std::string_view kUtf8Mark = "\xef\xbb\xbf";
  if (reader.starts_with(kUtf8Mark)) reader.consume(kUtf8Mark.size());
}

void check_format_name(const std::string& name) {
  if (name.empty() || std::ranges::contains(kFormats, name, &FormatDescriptor::name)) return;
  throw_error("{} is not an input format; the formats are {}", quote_text(name),
              get_input_format_names() | std::views::join_with(std::string_view(", ")) |
                  std::ranges::to<std::string>());
}

// A signature overrides the requested format, which applies to every file of a request: a
// headerless reference is usually compared with a decoded PLY file.
bool matches_format(const FormatDescriptor& format, const ReaderContext& context) {
  if (format.has_signature != nullptr) return format.has_signature(context.reader);
  const DecodeOptions& options = context.options;
  return options.format.empty() ? has_name_suffix(options.name, format.name_suffix)
                                : options.format == format.name;
}

const FormatDescriptor& detect_format(const ReaderContext& context) {
  skip_byte_order_mark(context.reader);
  reject_unsupported_format(context.reader);
  for (const FormatDescriptor& format : kFormats) {
    if (matches_format(format, context)) return format;
  }
  reject_tar_archive(context.reader);
  if (!context.options.format.empty())
    throw_error("the file is not in the requested format, {}", context.options.format);
  if (context.reader.starts_with("\xff\xfe") || context.reader.starts_with("\xfe\xff")) {
    throw_error("the file is UTF-16 text; save it as ASCII or UTF-8");
  }
  throw_error(
      "the file is not a point cloud in PLY, PCD, Draco, LAS, LAZ, NumPy or text format; for a "
      "KITTI or nuScenes scan, name it .bin or .pcd.bin, or pass --input-format");
}

}  // namespace

std::unique_ptr<FormatReader> open_format_reader(const ReaderContext& context) {
  if (context.reader.peek().empty()) throw_error("the file is empty");
  check_format_name(context.options.format);
  return detect_format(context).open_reader(context);
}

}  // namespace pcqa::io

std::vector<std::string_view> pcqa::get_input_format_names() {
  return io::kFormats | std::views::transform(&io::FormatDescriptor::name) |
         std::ranges::to<std::vector>();
}
