#include "core/io/attributes/column_inference.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "core/io/errors.h"
#include "core/io/records/header_tokenizer.h"

namespace pcqa::io {

std::vector<std::string> infer_column_names(std::size_t column_count, bool has_count_line) {
  switch (column_count) {
    case 3:
      return {"x", "y", "z"};
    case 4:
      return {"x", "y", "z", "reflectance"};
    case 6:
    case 9: {
      std::vector<std::string> names = {"x", "y", "z"};
      for (const std::string_view name : kUnnamedTripleNames | std::views::join)
        names.emplace_back(name);
      names.resize(column_count);
      return names;
    }
    case 7:
      if (has_count_line) return {"x", "y", "z", "intensity", "red", "green", "blue"};
      return {"x", "y", "z", "red", "green", "blue", ""};
    case 10:
      if (has_count_line)
        return {"x", "y", "z", "intensity", "red", "green", "blue", "nx", "ny", "nz"};
      break;
    default:
      break;
  }
  if (column_count < 3) throw_error("the file has {} columns, so no x, y and z", column_count);
  throw_error(
      "the file has {} unnamed columns, whose meaning is ambiguous; add a header row such as 'x y "
      "z intensity red green blue'",
      column_count);
}

std::vector<std::string> normalize_headings(std::span<const std::string_view> headings) {
  constexpr std::pair<std::string_view, std::string_view> kSynonyms[] = {
      {"easting", "x"},    {"northing", "y"},   {"elevation", "z"},
      {"east", "x"},       {"north", "y"},      {"height", "z"},
      {"points:0", "x"},   {"points:1", "y"},   {"points:2", "z"},  // ParaView.
      {"rgb:0", "r"},      {"rgb:1", "g"},      {"rgb:2", "b"},
      {"rgba:0", "r"},     {"rgba:1", "g"},     {"rgba:2", "b"},
      {"normals:0", "nx"}, {"normals:1", "ny"}, {"normals:2", "nz"},
      {"rf", "r"},         {"gf", "g"},         {"bf", "b"}};  // CloudCompare's float colours.
  std::vector<std::string> names;
  for (std::string_view heading : headings) {
    heading = heading.substr(0, heading.find_first_of("(["));
    heading.remove_prefix(std::min(heading.size(), heading.find_first_not_of("#/% \t\"")));
    heading = heading.substr(0, heading.find_last_not_of(" \t\"") + 1);
    std::ranges::replace(names.emplace_back(to_lower_case(std::string(heading))), ' ', '_');
  }
  for (const auto& [synonym, name] : kSynonyms) {
    if (!std::ranges::contains(names, name)) std::ranges::replace(names, synonym, name);
  }
  // "i" is the intensity after the position, and may be a row index elsewhere.
  const auto z = std::ranges::find(names, "z");
  if (names.end() - z > 1 && z[1] == "i" && !std::ranges::contains(names, "intensity"))
    z[1] = "intensity";
  return names;
}

}  // namespace pcqa::io
