#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "core/base/workers.h"
#include "core/io/draco/draco_header.h"
#include "core/io/errors.h"
#include "core/io/scalar_type.h"

// One decoder for each of Draco's methods. Both use libdraco's parts, because its Decoder can be
// neither interrupted nor held to a memory bound.

namespace pcqa::io {

struct DracoValues {
  std::vector<StridedScalars> components;  // Those of the first attribute, then the next's.
  std::shared_ptr<const void> storage;
};

inline void expect_intact_draco(bool is_intact) {
  if (!is_intact) throw_error("the Draco data are damaged or truncated");
}

// `file` is without metadata, and has points.
DracoValues decode_draco_kd_tree(std::string_view file, const DracoHeader& header,
                                 const Workers& workers);
DracoValues decode_draco_sequential(std::string_view file, const DracoHeader& header,
                                    const Workers& workers);

}  // namespace pcqa::io
