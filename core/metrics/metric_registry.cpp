#include "core/metrics/metric_registry.h"

#include <fmt/format.h>

#include <vector>

#include "core/base/error.h"
#include "core/metrics/angular/angular.h"
#include "core/metrics/pcqm/pcqm.h"
#include "core/metrics/point_to_distribution/point_to_distribution.h"
#include "core/metrics/pointpca/pointpca.h"
#include "core/metrics/pointpca2/pointpca2.h"
#include "core/metrics/pointssim/pointssim.h"
#include "core/metrics/psnr/psnr.h"

namespace pcqa {
namespace {

std::vector<const MetricInfo*>& get_metric_registry() {
  static std::vector<const MetricInfo*> registry = {
      &kPointPca2, &kPointPca, &kPsnr, &kPcqm, &kPointSsim, &kAngular, &kPointToDistribution,
  };
  return registry;
}

}  // namespace

std::span<const MetricInfo* const> list_metrics() { return get_metric_registry(); }

const MetricInfo& get_metric(std::string_view name) {
  std::vector<std::string_view> known_names;
  for (const MetricInfo* info : list_metrics()) {
    if (info->name == name) return *info;
    known_names.push_back(info->name);
  }
  throw InputError(
      fmt::format("there is no metric {:?}; choose from {}", name, fmt::join(known_names, ", ")));
}

void register_metric(const MetricInfo& info) { get_metric_registry().push_back(&info); }

}  // namespace pcqa
