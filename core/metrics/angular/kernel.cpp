#include "core/metrics/angular/kernel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/metrics/angular/kernel.cpp"
#include <hwy/foreach_target.h>

#include "core/metrics/matched_samples-inl.h"
#include "core/metrics/quadric/formulas-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

std::vector<double> pool_angular_similarity(PairCorrespondences& correspondences,
                                            const SurfacePoint* reference,
                                            const SurfacePoint* distorted, const Workers& workers) {
  const auto compute_samples = [](const PointLanes& a, const PointLanes& b) HWY_ATTR {
    const VecF32 similarity = broadcast(1) - compute_angular_distance(a.position(), b.position());
    return std::array{similarity, similarity * similarity};
  };
  return pool_symmetric_similarity<2>(correspondences, reference, distorted, compute_samples,
                                      workers);
}

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pcqa {

HWY_EXPORT(pool_angular_similarity);

std::vector<double> angular::compare_normals(PairCorrespondences& correspondences,
                                             const SurfacePoint* reference,
                                             const SurfacePoint* distorted,
                                             const Workers& workers) {
  return HWY_DYNAMIC_DISPATCH(pool_angular_similarity)(correspondences, reference, distorted,
                                                       workers);
}

}  // namespace pcqa
#endif
