#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace pcqa {

// Lets the items of a parallel loop reuse objects that are slow to create, such as searches with
// their buffers. It holds as many as were in use at once. Thread-safe.
template <typename T>
class ObjectPool {
 public:
  explicit ObjectPool(std::function<std::unique_ptr<T>()> create) : create_(std::move(create)) {}

  // Calls `work` on an object that no other thread has. If `work` throws, the object is destroyed.
  template <typename Work>
  void use_object(const Work& work) {
    std::unique_ptr<T> object = take_idle_object();
    if (!object) object = create_();
    work(*object);
    const std::scoped_lock lock(mutex_);
    idle_objects_.push_back(std::move(object));
  }

 private:
  // The last one, which is most likely in this thread's cache. Null if there is none.
  std::unique_ptr<T> take_idle_object() {
    const std::scoped_lock lock(mutex_);
    if (idle_objects_.empty()) return nullptr;
    std::unique_ptr<T> object = std::move(idle_objects_.back());
    idle_objects_.pop_back();
    return object;
  }

  const std::function<std::unique_ptr<T>()> create_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<T>> idle_objects_;
};

}  // namespace pcqa
