#include "core/io/records/body_validator.h"

#include <algorithm>
#include <cmath>

#include "core/io/errors.h"

namespace pcqa::io {
namespace {

constexpr std::uint64_t kSampledRows = 256;
// Fewer implausible values than this are outliers, whatever their fraction.
constexpr std::uint64_t kMinImplausibleCount = 8;
constexpr std::string_view kMismatch = "the binary body does not match the header";

bool is_implausible(ScalarType type, double value) {
  if (type.kind == ScalarType::kFloat) return is_implausible_float(value);
  return std::abs(value) >= 0x1p22;  // Swapping moves a small integer's low byte above this.
}

// Padding is whitespace, NUL and the DOS end-of-file byte, or one repeated byte.
struct Surplus {
  std::uint64_t bytes = 0;
  bool is_whitespace = true;
  bool is_constant = true;
  bool is_printable = true;
  char first_byte = 0;
  char last_byte = 0;

  bool is_text_lines() const { return is_printable && last_byte == '\n'; }
  bool is_padding() const { return is_whitespace || is_constant; }

  void append_chunk(std::string_view chunk) {
    if (bytes == 0) first_byte = chunk.front();
    last_byte = chunk.back();
    bytes += chunk.size();
    is_printable = is_printable && std::ranges::all_of(chunk, [](char c) {
                     return (c >= ' ' && c <= '~') || c == '\n' || c == '\r' || c == '\t';
                   });
    is_constant = is_constant && chunk.find_first_not_of(first_byte) == std::string_view::npos;
    is_whitespace =
        is_whitespace && std::ranges::all_of(chunk, [](char c) {
          return c == 0 || c == '\n' || c == '\r' || c == ' ' || c == '\t' || c == '\x1a';
        });
  }
};

}  // namespace

bool is_implausible_float(double value) {
  const double magnitude = std::abs(value);
  return std::isfinite(value) && value != 0 && (magnitude > 1e15 || magnitude < 1e-20);
}

// The step is odd, so that it does not alias with a misalignment that repeats every 2^k rows.
BodyValidator::BodyValidator(const Element& points)
    : points_(points),
      row_bytes_(points.get_fixed_bytes()),
      sample_step_(points.rows / kSampledRows | 1) {}

void BodyValidator::inspect_rows(std::string_view records, std::uint64_t first_row) {
  const BinaryColumns columns = get_record_columns(records.data(), points_.properties);
  const std::size_t rows = records.size() / row_bytes_;
  for (std::size_t row = (sample_step_ - first_row % sample_step_) % sample_step_; row < rows;
       row += sample_step_) {
    for (const Column axis : {kX, kY, kZ}) sample_coordinate(columns[axis], row);
  }
  count_line_endings(records);
}

void BodyValidator::sample_coordinate(StridedScalars column, std::size_t row) {
  if (column.type.bytes < 4) return;
  ++sample_count_;
  if (is_implausible(column.type, column.read_one(row))) {
    ++implausible_count_;
    implausible_float_count_ += column.type.kind == ScalarType::kFloat;
  }
  column.order = column.order == std::endian::little ? std::endian::big : std::endian::little;
  implausible_swapped_count_ += is_implausible(column.type, column.read_one(row));
}

// Stops at the first LF without a CR, which an intact body usually has in its first rows.
void BodyValidator::count_line_endings(std::string_view bytes) {
  for (std::size_t lf = 0; !has_bare_lf_ && (lf = bytes.find('\n', lf)) != std::string_view::npos;
       ++lf) {
    has_bare_lf_ = (lf > 0 ? bytes[lf - 1] : previous_byte_) != '\r';
    ++crlf_count_;
  }
  previous_byte_ = bytes.back();
}

void BodyValidator::check_byte_order() const {
  if (implausible_count_ >= std::max(kMinImplausibleCount, sample_count_ / 5) &&
      implausible_swapped_count_ <= implausible_count_ / 50) {
    throw_error("{}: its coordinates are plausible only in the other byte order", kMismatch);
  }
}

std::optional<Finding> BodyValidator::check_surplus(ByteReader& reader) const {
  Surplus surplus;
  reader.skip_padding([&](std::string_view chunk) {
    surplus.append_chunk(chunk);
    if (surplus.bytes < kMaxPaddingBytes || surplus.is_padding()) return;
    throw_error(
        "{}: at least {} bytes follow the declared data, so the rows are probably longer or more "
        "numerous than declared",
        kMismatch, surplus.bytes);
  });
  if (surplus.bytes == 0) return std::nullopt;

  const bool is_padding = surplus.is_padding();
  if (!has_bare_lf_ && crlf_count_ > 0 && 2 * surplus.bytes >= crlf_count_ &&
      (!is_padding || surplus.bytes <= 2 * crlf_count_ + 2)) {
    throw_error(
        "{}: it has {} surplus bytes and a CR before every LF, so it was probably written or "
        "transferred in text mode",
        kMismatch, surplus.bytes);
  }
  const bool is_misaligned =
      implausible_float_count_ >= std::max(kMinImplausibleCount, sample_count_ / 20);
  const bool is_binary_data = !is_padding && !surplus.is_text_lines();
  const bool has_longer_rows = points_.rows > 0 && surplus.bytes % points_.rows == 0;
  const bool has_more_rows = surplus.bytes % row_bytes_ == 0;
  if (has_longer_rows && (is_misaligned || (is_binary_data && !has_more_rows))) {
    throw_error("{}: its rows probably have {} bytes, but the declared properties have {}",
                kMismatch, row_bytes_ + surplus.bytes / points_.rows, row_bytes_);
  }
  // Misaligned coordinates with a few surplus bytes mean that bytes were inserted into the body.
  if (is_misaligned && (!is_padding || surplus.bytes < row_bytes_)) {
    throw_error(
        "{}: it has {} surplus bytes and implausible coordinates, so its rows are probably "
        "misaligned",
        kMismatch, surplus.bytes);
  }
  if (is_padding) return std::nullopt;
  if (is_binary_data && has_more_rows) {
    throw_error("{}: it has {} surplus bytes, so it probably has {} rows, but {} are declared",
                kMismatch, surplus.bytes, points_.rows + surplus.bytes / row_bytes_, points_.rows);
  }
  // Misaligned integers are plausible, and padding may follow rows that are too long.
  if (!surplus.is_printable && surplus.bytes >= std::max<std::uint64_t>(points_.rows, row_bytes_)) {
    throw_error(
        "{}: it has {} surplus bytes, so its rows are probably longer or more numerous than "
        "declared",
        kMismatch, surplus.bytes);
  }
  return Finding{"trailing_bytes",
                 fmt::format("{} bytes after the declared data were ignored", surplus.bytes)};
}

}  // namespace pcqa::io
