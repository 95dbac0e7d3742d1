#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "core/io/decode.h"

// Writes files for the decoders, with none of their code, and reads them back.

namespace pcqa::test {

enum class FileFormat { kPlyText, kPlyLittle, kPlyBig, kPcdText, kPcdBinary, kPcdCompressed };

inline constexpr std::array kFileFormats = {FileFormat::kPlyText,   FileFormat::kPlyLittle,
                                            FileFormat::kPlyBig,    FileFormat::kPcdText,
                                            FileFormat::kPcdBinary, FileFormat::kPcdCompressed};

using Rows = std::vector<std::vector<double>>;

// `fields` is like "float32 x y z, uint8 red green blue".
std::string encode_cloud(FileFormat format, const std::string& fields, const Rows& rows);

// A PLY header. `lines` come between the format and `end_header`.
std::string make_ply_header(const std::string& format, const std::string& lines);

std::string compress_gzip(std::string_view bytes);
std::string compress_zstd(std::string_view bytes, int window_log = 0);

enum class DracoKind { kKdTree, kSequential, kWithMetadata, kMesh };

// Rows of x, y, z, red, green, blue, with whole coordinates that are kept exactly.
std::string encode_draco(const Rows& rows, DracoKind kind);

Cloud decode(std::string_view file, const DecodeOptions& options = {},
             std::size_t chunk_bytes = std::string_view::npos);

// Each point as x, y, z in the file's coordinates, then red, green, blue if the cloud has colour.
Rows get_rows(const Cloud& cloud);

// The kinds of the cloud's findings.
std::vector<std::string> get_finding_kinds(const Cloud& cloud);

// The message that the file is refused with, after "limit: " for a LimitError. Empty if it is read.
std::string get_decode_error(std::string_view file, const DecodeOptions& options = {});

}  // namespace pcqa::test
