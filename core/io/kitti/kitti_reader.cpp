#include "core/io/kitti/kitti_reader.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "core/io/errors.h"
#include "core/io/records/body_validator.h"

namespace pcqa::io {
namespace {

struct ScanFormat {
  std::string_view name;
  std::size_t column_count;
};

constexpr ScanFormat kKitti{"KITTI", 4};
constexpr ScanFormat kNuScenes{"nuScenes", 5};

// Statistics of the first rows of a scan, and of evenly spaced runs of rows after them. Zeros are
// no evidence, since sensors write whole runs of them for missing returns.
class ScanStatistics {
 public:
  static constexpr std::uint64_t kLeadingRows = 1024;

  explicit ScanStatistics(std::size_t column_count) : column_count_(column_count) {}

  // `records` are whole rows, from `first_row` on.
  void add_rows(std::string_view records, std::uint64_t first_row) {
    constexpr std::uint64_t kRunRows = 16, kRunStep = 1021;
    const std::size_t row_bytes = column_count_ * sizeof(float);
    const std::uint64_t end_row = first_row + records.size() / row_bytes;
    for (std::uint64_t row = first_row;; ++row) {
      if (row >= kLeadingRows && row % kRunStep >= kRunRows) row += kRunStep - row % kRunStep;
      if (row >= end_row) return;
      const char* const record = &records[(row - first_row) * row_bytes];
      for (std::size_t column = 0; column < column_count_; ++column)
        add_value(load_scalar<float>(record + column * sizeof(float)),
                  row * column_count_ + column);
    }
  }

  // Compressed data read as floats have a uniformly distributed exponent.
  bool has_implausible_values() const {
    return implausible_count_ > value_count_ / 3 || huge_count_ > value_count_ / 20;
  }

  // With the wrong column count, coordinates appear in the reflectance column.
  bool has_negative_reflectance() const {
    return negative_reflectance_count_ > non_zero_count_ / column_count_ / 10;
  }

  // Whether every fifth value is a small integer, although the coordinates are not.
  bool has_ring_column() const {
    return non_zero_count_ >= 80 && !has_non_index_[4] && has_non_index_[0];
  }

  // Values of one column resemble each other more than those of different columns. Returns another
  // column count if values that far apart differ clearly less than those of consecutive rows.
  std::optional<std::size_t> find_other_column_count() const {
    const auto best = std::ranges::min_element(std::span(differences_).subspan(kMinLag));
    if (non_zero_count_ < 400 || !(*best < 0.6 * differences_[column_count_])) return std::nullopt;
    const std::size_t lag = &*best - differences_.data();
    // Three columns also repeat after six values.
    return lag == 2 * kMinLag && differences_[kMinLag] < 1.2 * *best ? kMinLag : lag;
  }

 private:
  // A lag of 8 is two KITTI rows, which may alternate between sensors or returns.
  static constexpr std::size_t kMinLag = 3, kMaxLag = 7;

  // `index` counts all the values of the file.
  void add_value(float value, std::uint64_t index) {
    ++value_count_;
    non_zero_count_ += value != 0;
    implausible_count_ += is_implausible_float(value);
    huge_count_ += std::isfinite(value) && std::abs(value) > 1e15;
    negative_reflectance_count_ += index % column_count_ == 3 && value < -1;
    has_non_index_[index % kNuScenes.column_count] |=
        !(value >= 0 && value < 256 && is_integer(value));

    run_length_ = index == next_index_ ? run_length_ + 1 : 1;
    next_index_ = index + 1;
    std::ranges::shift_right(recent_values_, 1);
    recent_values_[0] = std::isfinite(value) ? value : 0;
    for (std::size_t lag = kMinLag; lag <= kMaxLag && run_length_ > kMaxLag; ++lag)
      differences_[lag] += std::abs(recent_values_[0] - recent_values_[lag]);
  }

  const std::size_t column_count_;
  std::uint64_t value_count_ = 0;
  std::uint64_t non_zero_count_ = 0;
  std::uint64_t implausible_count_ = 0;
  std::uint64_t huge_count_ = 0;
  std::uint64_t negative_reflectance_count_ = 0;
  std::array<bool, kNuScenes.column_count> has_non_index_{};
  std::uint64_t next_index_ = 0;
  std::uint64_t run_length_ = 0;
  // These two are indexed by the lag, in values.
  std::array<double, kMaxLag + 1> recent_values_{};
  std::array<double, kMaxLag + 1> differences_{};
};

class ScanReader final : public FormatReader {
 public:
  ScanReader(const ReaderContext& context, const ScanFormat& format)
      : reader_(context.reader),
        format_(format),
        is_format_explicit_(!context.options.format.empty()),
        row_bytes_(format.column_count * sizeof(float)) {
    constexpr std::array kNames = {"x", "y", "z", "reflectance", "ring"};
    for (const char* name : std::span(kNames).first(format.column_count))
      properties_.push_back({.name = name, .type = kFloat32});

    const std::size_t sample_bytes = ScanStatistics::kLeadingRows * row_bytes_;
    const std::string_view bytes = reader_.peek_exactly(sample_bytes);
    ScanStatistics statistics(format.column_count);
    statistics.add_rows(bytes, 0);
    check_plausible(statistics);
    const DecodeOptions& options = context.options;
    if (options.size_hint_bytes / row_bytes_ > options.limits.max_points) {
      throw_error<LimitError>("the file has {} points, which is over the limit of {}",
                              options.size_hint_bytes / row_bytes_, options.limits.max_points);
    }
    estimated_rows_ = estimate_row_count(bytes.size() / row_bytes_, bytes.size(),
                                         bytes.size() < sample_bytes, options);
  }

  std::string get_description() const override { return std::string(format_.name); }
  FormatTraits get_traits() const override { return {.declares_row_count = false}; }
  std::uint64_t get_row_count() const override { return estimated_rows_; }
  std::span<Property> get_properties() override { return properties_; }

  void read_rows(RowSink& sink, const Workers& workers) override {
    ScanStatistics statistics(format_.column_count);
    std::uint64_t row = 0;
    std::string_view bytes;
    while ((bytes = reader_.peek(row_bytes_)).size() >= row_bytes_) {
      const std::size_t rows = bytes.size() / row_bytes_;
      statistics.add_rows(bytes, row);
      store_columns(get_record_columns(bytes.data(), properties_), row, rows, sink, workers);
      reader_.consume(rows * row_bytes_);
      row += rows;
    }
    check_plausible(statistics);
    if (!is_format_explicit_) check_column_count(statistics);
    if (bytes.empty()) return;
    throw_error(
        "the file is truncated, or is not a {} scan: its {} bytes are not a multiple of {}; a "
        "codec's bitstream must be decoded first",
        format_.name, row * row_bytes_ + bytes.size(), row_bytes_);
  }

 private:
  void check_plausible(const ScanStatistics& statistics) const {
    if (statistics.has_implausible_values()) {
      throw_error(
          "the file is not a {} scan: its bytes are not plausible float32 values; a codec's "
          "bitstream must be decoded first, with that codec's decoder",
          format_.name);
    }
  }

  void check_column_count(const ScanStatistics& statistics) const {
    if (format_.column_count == kKitti.column_count && statistics.has_ring_column()) {
      throw_error(
          "the file is named like a KITTI scan, but has five values a point; pass --input-format "
          "nuscenes");
    }
    if (const auto column_count = statistics.find_other_column_count()) {
      throw_error(
          "the file is named like a {} scan, but seems to have {} float32 values a point; save it "
          "with numpy.save, or pass --input-format to confirm the layout",
          format_.name, *column_count);
    }
    if (statistics.has_negative_reflectance()) {
      throw_error(
          "the file is named like a {} scan, but with {} float32 values a point its reflectance is "
          "often negative; pass --input-format to confirm the layout",
          format_.name, format_.column_count);
    }
  }

  ByteReader& reader_;
  const ScanFormat format_;
  const bool is_format_explicit_;
  const std::size_t row_bytes_;
  std::vector<Property> properties_;
  std::uint64_t estimated_rows_ = 0;
};

}  // namespace

std::unique_ptr<FormatReader> open_kitti_reader(const ReaderContext& context) {
  return std::make_unique<ScanReader>(context, kKitti);
}

std::unique_ptr<FormatReader> open_nuscenes_reader(const ReaderContext& context) {
  return std::make_unique<ScanReader>(context, kNuScenes);
}

}  // namespace pcqa::io
