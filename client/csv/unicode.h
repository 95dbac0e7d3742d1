#pragma once

#include <string>
#include <string_view>

// Text that is not valid UTF-8 passes through these conversions unchanged.
namespace pcqa::csv {

bool is_ascii(std::string_view text);

// Unicode normalisation forms C and D. macOS writes file names in the latter.
std::string convert_to_nfc(std::string_view text);
std::string convert_to_nfd(std::string_view text);

// Form C after case folding.
std::string fold_case(std::string_view text);

}  // namespace pcqa::csv
