#pragma once

#include "core/engine/scorer.h"
#include "pcqa/v1/service.pb.h"
#include "server/handlers/handlers.h"
#include "server/telemetry/request_record.h"

namespace pcqa::server {

// Throws InputError for an enum value that this server does not know.
ScoreOptions from_message(const v1::ScoreOptions& message, const ServiceContext& service);

// The answer for a distorted cloud that has been scored, or has failed.
v1::Answer to_message(const RequestRecord& cloud, const ModelStore& models);

}  // namespace pcqa::server
