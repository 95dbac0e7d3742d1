#pragma once

#include <functional>
#include <memory>
#include <string>

#include "core/base/workers.h"
#include "core/metrics/compute_backend.h"
#include "core/model/model_store.h"

// What the calls of one process share. Call each function with the GIL held.
namespace pcqa::python {

// Runs `work` on a pool of `thread_count` threads, without the GIL, until it returns or a signal
// handler raises an exception. 0 means one thread for each CPU that the process may use.
void run_on_pool(int thread_count, const std::function<void(const Workers&)>& work);

// The built-in models, and those in `directory` unless it is empty.
std::shared_ptr<const ModelStore> load_models(const std::string& directory);

// Null for "cpu". A device stays open until the process ends.
std::shared_ptr<ComputeBackend> get_backend(const std::string& device);

}  // namespace pcqa::python
