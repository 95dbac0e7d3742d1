#pragma once

#include "core/engine/scorer.h"
#include "core/io/decode.h"

namespace pcqa {

// The options that decode what `scorer` needs of its reference. `scorer` was made with `options`.
inline DecodeOptions make_reference_decode_options(const ScoreOptions& options,
                                                   const Scorer& scorer) {
  DecodeOptions decode;
  decode.keep_normals = scorer.uses_normals();
  decode.ignore_colour = options.channels == Channels::kGeometryOnly;
  return decode;
}

// The options that decode a distorted cloud with the origin and colour range of its `reference`.
inline DecodeOptions make_distorted_decode_options(const ScoreOptions& options,
                                                   const Cloud& reference) {
  DecodeOptions decode;
  // A cloud that is yet to be aligned may lie far from the reference, and would lose precision.
  if (!options.align) decode.origin = reference.origin;
  if (reference.has_colour) decode.reference_colour = reference.colour_encoding;
  decode.ignore_colour = options.channels == Channels::kGeometryOnly;
  return decode;
}

}  // namespace pcqa
