#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "pcqa/v1/service.pb.h"

namespace pcqa::output {

enum class Format { kText, kJson, kCsv };

// What the answers of one run have in common.
enum class AnswerSeries {
  kPair,      // There is only one.
  kLadder,    // They share a reference.
  kSequence,  // Each has its own reference. The text view gives each a line.
};

// Prints answers to standard output. A failed cloud gets a record in JSON and CSV,
// and nothing in text: saying so on standard error is the caller's job.
class AnswerPrinter {
 public:
  virtual ~AnswerPrinter() = default;

  virtual void add_answer(const v1::Answer& answer) = 0;
  // Prints what had to wait for the last answer.
  virtual void finish() {}
};

// Returns the names of the requested metrics. It is called only if no answer has results.
using MetricLister = std::function<std::vector<std::string>()>;

std::unique_ptr<AnswerPrinter> make_answer_printer(Format format, AnswerSeries series,
                                                   MetricLister list_metrics);

}  // namespace pcqa::output
