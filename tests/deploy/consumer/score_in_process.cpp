// Scores a patterned sheet against itself, and against two ever coarser copies.
#include <cmath>
#include <iostream>

#include "core/cloud/pcl_cloud.h"
#include "core/engine/scorer.h"

pcl::PointCloud<pcl::PointXYZRGB> sheet(int step) {
  pcl::PointCloud<pcl::PointXYZRGB> cloud;
  for (int x = 0; x <= 200; x += step) {
    for (int y = 0; y <= 200; y += step) {
      const float z = std::round(20 * std::sin(x / 30.0F) * std::cos(y / 20.0F));
      cloud.emplace_back(x, y, z, x, y, 128 + 100 * std::sin(x * y / 300.0F));
    }
  }
  return cloud;
}

int main() try {
  const pcqa::ModelStore models;
  pcqa::WorkerPool pool(2);
  const pcqa::Workers workers(pool);

  pcqa::Scorer scorer(pcqa::ScoreOptions{}, models);
  scorer.set_reference(pcqa::from_pcl(sheet(1)), workers);
  for (const int step : {1, 2, 4}) {
    const pcqa::Assessment assessment = scorer.score(pcqa::from_pcl(sheet(step)), workers);
    std::cout << assessment.results.front().score.value() << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
