#pragma once

#include <string>

#include "client/pc_error/arguments.h"
#include "pcqa/v1/service.pb.h"

// The standard output of pc_error 0.14.2. Scripts parse it, so every byte is fixed, misspellings
// included.
namespace pcqa::pc_error {

inline constexpr const char* kVersionLines = "PCC quality measurement software, version 0.14.2\n\n";

std::string format_settings(const Arguments& arguments);

// The lines that report the loading of the reference and of its normals.
std::string format_reference_lines(const Arguments& arguments, const v1::Answer& answer);

// Everything after those. `answer` must have a result.
std::string format_measurements(const Arguments& arguments, const v1::Answer& answer,
                                double elapsed_seconds);

// Whether the answer has point-to-plane values.
bool has_normals(const v1::Answer& answer);

}  // namespace pcqa::pc_error
