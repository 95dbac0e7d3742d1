#include "tests/unit/support/golden.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>

#include "core/io/decode.h"
#include "core/io/sources.h"
#include "tests/unit/support/data.h"
#include "tests/unit/support/scoring.h"

namespace pcqa::test {
namespace {

void read_golden(const std::filesystem::path& table, const std::filesystem::path& clouds,
                 const std::string& metric, std::vector<GoldenPair>& pairs) {
  std::ifstream lines(table);
  for (std::string line; std::getline(lines, line);) {
    std::array<std::string, 6> cells;
    std::istringstream row(line);
    for (std::string& cell : cells) std::getline(row, cell, ',');
    const auto& [row_metric, reference, distorted, predictor, value, tolerance] = cells;
    if (row_metric != metric) continue;
    auto pair = std::ranges::find_if(pairs, [&](const GoldenPair& known) {
      return known.reference == clouds / reference && known.distorted == clouds / distorted;
    });
    if (pair == pairs.end())
      pair = pairs.insert(pair, {clouds / reference, clouds / distorted, {}});
    pair->predictors[predictor] = {std::stod(value), std::stod(tolerance)};
  }
}

// `baselines.csv` lies beside `table`, and has the same columns.
std::vector<GoldenPair> read_golden_tables(const std::filesystem::path& table,
                                           const std::filesystem::path& clouds,
                                           const std::string& metric) {
  std::vector<GoldenPair> pairs;
  read_golden(table, clouds, metric, pairs);
  read_golden(table.parent_path() / "baselines.csv", clouds, metric, pairs);
  EXPECT_FALSE(pairs.empty()) << table;
  return pairs;
}

Cloud read_cloud(const std::filesystem::path& path, std::optional<Origin> origin) {
  FileSource source(path);
  DecodeOptions options;
  options.origin = origin;
  options.keep_normals = true;
  return decode_cloud(source, options, get_workers());
}

}  // namespace

std::vector<GoldenPair> load_synthetic_golden(const std::string& metric) {
  const auto directory = get_project_path("tests/data/golden");
  return read_golden_tables(directory / "expected.csv", directory, metric);
}

std::vector<GoldenPair> load_real_golden(const std::string& metric) {
  const auto table = find_real_data("golden/real.csv");
  const auto clouds = find_real_data("clouds");
  return table && clouds ? read_golden_tables(*table, *clouds, metric) : std::vector<GoldenPair>();
}

void expect_golden(const GoldenPair& pair, const ScoreOptions& options) {
  SCOPED_TRACE(pair.distorted.filename().string());
  Cloud reference = read_cloud(pair.reference, std::nullopt);
  Cloud distorted = read_cloud(pair.distorted, reference.origin);
  const auto values =
      get_predictor_values(score_pair(std::move(reference), std::move(distorted), options));
  for (const auto& [name, expected] : pair.predictors) {
    EXPECT_NEAR(values.at(name), expected.value, expected.tolerance) << name;
  }
}

}  // namespace pcqa::test
