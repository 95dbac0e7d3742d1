#pragma once

#include "core/base/workers.h"
#include "core/metrics/compute_backend.h"
#include "core/model/model_store.h"
#include "server/admission/admission_controller.h"
#include "server/config/settings.h"
#include "server/security/token_store.h"
#include "server/telemetry/telemetry.h"
#include "server/transport/call.h"

namespace pcqa::server {

// The state that all calls share.
struct ServiceContext {
  const Settings& settings;
  const ModelStore& models;
  TokenStore& tokens;
  WorkerPool& pool;
  AdmissionController& admission;
  Telemetry& telemetry;
  std::shared_ptr<ComputeBackend> backend;  // Null for the CPU.
};

// Takes one call from authentication to its status and log line.
void serve_call(const ServiceContext& service, Call& call);

// A handler's argument: an authenticated call that has a call slot.
struct CallContext {
  const ServiceContext& service;
  Call& call;
  MemoryReservation& reservation;
  const Workers& workers;
  // An error message starts with `record.file`.
  RequestRecord& record;
};

// One handler for each method. Errors are thrown.
void handle_score(const CallContext& context);
void handle_describe(const CallContext& context);
void handle_inspect(const CallContext& context);
void handle_predict(const CallContext& context);

}  // namespace pcqa::server
