#include "client/batch/stream_pool.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

namespace pcqa::batch {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMaxStreams = 256;

// Enough that some compute while the others upload, decode or wait for their turn.
std::size_t choose_stream_count(const v1::DescribeResponse& replica) {
  return std::clamp<std::size_t>(replica.threads() / 2, 4, 16);
}

}  // namespace

StreamPool::StreamPool(client::Client client)
    : client_(std::move(client)), is_single_stream_(true) {}

StreamPool::StreamPool(client::Client client, std::size_t stream_count)
    : client_(std::move(client)), has_fixed_count_(stream_count > 0), stream_count_(stream_count) {
  count_replicas();
}

void StreamPool::count_replicas() {
  // Calls go round-robin to the replicas, so repeated instances mean that all have been seen.
  std::set<std::string> replicas;
  std::size_t stream_count = 0;
  for (std::size_t repeat_count = 0;
       repeat_count < 3 + replicas.size() && stream_count < kMaxStreams; ++repeat_count) {
    const v1::DescribeResponse replica = client_.describe();
    if (!replicas.insert(replica.instance()).second) continue;
    stream_count += choose_stream_count(replica);
    repeat_count = 0;
  }
  replica_count_ = replicas.size();
  if (!has_fixed_count_) stream_count_ = std::min(stream_count, kMaxStreams);
}

void StreamPool::run_until_done(const std::function<bool()>& step) {
  if (is_single_stream_) {
    while (step()) {
    }
    return;
  }
  std::mutex mutex;
  std::condition_variable ended;
  bool is_finishing = false;
  std::exception_ptr failure;
  const auto run_guarded = [&](const auto& work) {
    try {
      work();
    } catch (...) {
      const std::lock_guard lock(mutex);
      if (!failure) failure = std::current_exception();
      stopping_ = true;
    }
  };
  const auto work = [&] {
    run_guarded([&] {
      while (!stopping_ && step()) {
      }
    });
    const std::lock_guard lock(mutex);
    is_finishing = true;
    ended.notify_all();
  };

  std::vector<std::jthread> threads;
  run_guarded([&] {
    // The first count comes soon, as connections to some replicas may have been under way.
    for (std::chrono::milliseconds recount_interval = 250ms;;
         recount_interval = std::min(4 * recount_interval, 15000ms)) {
      while (threads.size() < stream_count_) threads.emplace_back(work);
      std::unique_lock lock(mutex);
      if (ended.wait_for(lock, recount_interval, [&] { return is_finishing; })) break;
      lock.unlock();
      if (!has_fixed_count_) count_replicas();
    }
  });
  threads.clear();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace pcqa::batch
