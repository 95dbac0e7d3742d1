#pragma once

#include <string_view>
#include <vector>

namespace pcqa {

// The bytes of each file in core/model/builtin, later versions first.
std::vector<std::string_view> get_builtin_model_files();

}  // namespace pcqa
