#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/search/cloud_index.h"

namespace pcqa {

// Narrows a cloud to the points that could tie for nearest to some query in a box: a point is
// excluded if the whole box lies beyond its bisector plane with a nearer point. Unlike a bound on
// the distance, that test stays tight when the cloud is far away or surrounds the queries. Each
// region around a group is filtered from the next larger one. For one thread.
class BisectorFilter {
 public:
  struct Candidate {
    Vec3f position;
    std::uint32_t rank;
  };
  using Candidates = std::vector<Candidate>;

  // See TieSearch for `tolerance`.
  BisectorFilter(const CloudIndex& cloud, double tolerance, const Workers& workers)
      : cloud_(cloud), tolerance_(tolerance), workers_(workers) {}

  // Returns a superset of the ties of the group's queries, which is valid until the next call, or
  // null if even its leaf has more than kMaxCandidates.
  const Candidates* find_candidates(const QueryGroup& group);

 private:
  struct FilterLevel {
    const Node* region = nullptr;
    Candidates candidates;  // Empty if there are too many.
  };

  const CloudIndex& cloud_;
  const double tolerance_;
  const Workers& workers_;
  std::array<FilterLevel, 3> levels_;
  Candidates group_candidates_;
};

}  // namespace pcqa
