#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "client/output/answer_printer.h"
#include "pcqa/v1/service.pb.h"

// Results as people read them. None of these answers may be an error.
namespace pcqa::output {

// Each score with its findings and breakdown, or each primary value, and then all predictors.
std::string format_pair(const v1::Answer& answer);

// Several clouds: a heading made from the first, then an entry for each, numbered from 1.
std::string format_list_heading(const v1::Answer& first, AnswerSeries series);
std::string format_list_entry(const v1::Answer& answer, AnswerSeries series, std::size_t number);

// How large a difference in score must be to count, and all predictors, with a column for each
// entry of the list.
std::string format_ladder_ending(std::span<const v1::Answer> ladder);

// A line that states the resolvable difference of `result`, or nothing if it has none.
std::string format_resolvable_difference(const v1::MetricResult& result);

}  // namespace pcqa::output
