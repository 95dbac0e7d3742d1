#include "client/output/answer_printer.h"

#include <algorithm>
#include <ranges>
#include <vector>

#include "client/output/answer_table.h"
#include "client/output/json.h"
#include "client/output/terminal.h"
#include "client/output/text_view.h"

namespace pcqa::output {
namespace {

class JsonPrinter : public AnswerPrinter {
 public:
  void add_answer(const v1::Answer& answer) override { print(format_answer_json(answer)); }
};

// Rows are buffered, because any answer may add columns to the header.
class CsvPrinter : public AnswerPrinter {
 public:
  explicit CsvPrinter(MetricLister list_metrics) : list_metrics_(std::move(list_metrics)) {}

  void add_answer(const v1::Answer& answer) override { answers_.push_back(answer); }

  void finish() override {
    AnswerTable table(collect_metrics());
    for (const v1::Answer& answer : answers_) table.add_columns(answer);
    // Without a model's name, only this column tells `pcqa predict` how a row was made.
    if (std::ranges::any_of(answers_, lacks_model)) table.add_parameters_column();
    std::string text = table.format_header();
    for (const v1::Answer& answer : answers_) text += table.format_rows(answer);
    print_csv(text);
  }

 private:
  static bool lacks_model(const v1::Answer& answer) {
    return std::ranges::any_of(answer.results(), [](const v1::MetricResult& result) {
      return !result.no_score_reason().empty();
    });
  }

  std::vector<std::string> collect_metrics() const {
    const auto scored = std::ranges::find(answers_, false, &v1::Answer::has_error);
    if (scored == answers_.end()) return list_metrics_();
    return scored->results() | std::views::transform(&v1::MetricResult::metric) |
           std::ranges::to<std::vector>();
  }

  MetricLister list_metrics_;
  std::vector<v1::Answer> answers_;
};

class PairPrinter : public AnswerPrinter {
 public:
  void add_answer(const v1::Answer& answer) override {
    if (!answer.has_error()) print(format_pair(answer));
  }
};

class ListPrinter : public AnswerPrinter {
 public:
  explicit ListPrinter(AnswerSeries series) : series_(series) {}

  void add_answer(const v1::Answer& answer) override {
    if (answer.has_error()) return;
    if (++printed_ == 1) print(format_list_heading(answer, series_));
    print(format_list_entry(answer, series_, printed_));
    if (series_ == AnswerSeries::kLadder) ladder_.push_back(answer);
  }

  void finish() override {
    if (!ladder_.empty()) print(format_ladder_ending(ladder_));
  }

 private:
  AnswerSeries series_;
  std::size_t printed_ = 0;
  std::vector<v1::Answer> ladder_;
};

}  // namespace

std::unique_ptr<AnswerPrinter> make_answer_printer(Format format, AnswerSeries series,
                                                   MetricLister list_metrics) {
  if (format == Format::kJson) return std::make_unique<JsonPrinter>();
  if (format == Format::kCsv) return std::make_unique<CsvPrinter>(std::move(list_metrics));
  if (series == AnswerSeries::kPair) return std::make_unique<PairPrinter>();
  return std::make_unique<ListPrinter>(series);
}

}  // namespace pcqa::output
