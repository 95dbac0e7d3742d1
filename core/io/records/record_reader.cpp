#include "core/io/records/record_reader.h"

#include <utility>

#include "core/io/errors.h"

namespace pcqa::io {
namespace {

class RecordReader final : public FormatReader {
 public:
  RecordReader(const ReaderContext& context, RecordLayout layout)
      : context_(context), layout_(std::move(layout)) {}

  std::string get_description() const override { return layout_.format; }
  FormatTraits get_traits() const override { return layout_.traits; }
  std::uint64_t get_row_count() const override { return layout_.points.rows; }
  std::span<Property> get_properties() override { return layout_.points.properties; }
  std::vector<Finding> get_findings() const override { return findings_; }

  void read_rows(RowSink& sink, const Workers& /*workers*/) override {
    report_faces(layout_.before);
    report_faces(layout_.after);
    if (layout_.traits.is_text) return read_text_body(context_, layout_, sink);
    if (auto finding = read_binary_body(context_, layout_, sink))
      findings_.push_back(std::move(*finding));
  }

 private:
  void report_faces(std::span<const Element> elements) {
    for (const Element& element : elements) {
      if (element.rows == 0 || (element.name != "face" && element.name != "tristrips")) continue;
      findings_.push_back(
          {"faces_ignored",
           fmt::format(
               "the file is a mesh: its {} {} are ignored, and only its {} vertices are compared",
               element.rows, element.name == "face" ? "faces" : "triangle strips",
               layout_.points.rows)});
      return;
    }
  }

  const ReaderContext context_;
  RecordLayout layout_;
  std::vector<Finding> findings_;
};

}  // namespace

std::unique_ptr<FormatReader> open_record_reader(const ReaderContext& context,
                                                 RecordLayout layout) {
  check_layout_limits(layout, context.options.limits);
  return std::make_unique<RecordReader>(context, std::move(layout));
}

}  // namespace pcqa::io
