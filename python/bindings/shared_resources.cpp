#include "python/bindings/shared_resources.h"

#include <unistd.h>

#include <map>
#include <utility>

#include "core/base/system_limits.h"
#include "core/cuda/open_backend.h"
#include "python/bindings/blocking_call.h"

namespace pcqa::python {
namespace {

// Keyed by process too, since a forked child inherits neither threads nor a CUDA context. Entries
// are never destroyed: a daemon thread may use one while the interpreter exits.
template <typename Key, typename Value>
std::map<std::pair<pid_t, Key>, Value>& get_process_cache() {
  static auto* cache = new std::map<std::pair<pid_t, Key>, Value>;
  return *cache;
}

}  // namespace

void run_on_pool(int thread_count, const std::function<void(const Workers&)>& work) {
  if (thread_count == 0) thread_count = get_available_cpu_count();
  auto& pools = get_process_cache<int, WorkerPool>();
  WorkerPool& pool = pools.try_emplace({::getpid(), thread_count}, thread_count).first->second;
  BlockingCall call;
  call.run([&] { work(Workers(pool, [&] { return call.is_cancelled(); })); });
}

std::shared_ptr<const ModelStore> load_models(const std::string& directory) {
  static const auto builtin = std::make_shared<const ModelStore>();
  if (directory.empty()) return builtin;
  auto models = std::make_shared<ModelStore>(*builtin);
  models->load_directory(directory);
  return models;
}

std::shared_ptr<ComputeBackend> get_backend(const std::string& device) {
  auto& backend =
      get_process_cache<std::string, std::shared_ptr<ComputeBackend>>()[{::getpid(), device}];
  if (!backend) backend = open_compute_backend(device);
  return backend;
}

}  // namespace pcqa::python
