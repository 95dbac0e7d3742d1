#pragma once

#include "core/engine/options.h"
#include "pcqa/v1/service.pb.h"

namespace pcqa::translation {

// Throws InputError for an enum value that this version does not know.
ScoreOptions from_message(const v1::ScoreOptions& message);

}  // namespace pcqa::translation
