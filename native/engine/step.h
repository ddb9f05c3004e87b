// Python plans a batch as a list of steps, and then runs the whole list without the GIL.
#pragma once
#include <chrono>

#include "engine/thread_pool.h"

namespace stoker {

struct StepContext {
  ThreadPool* pool;  // null runs loops on the calling thread
  i64 rank;
  Interruptions* interruptions = nullptr;
  bool only_copies = false;  // see ThreadPool::parallel_for

  void parallel_for(i64 count, i64 grain, const std::function<void(i64)>& body) const {
    if (pool) return pool->parallel_for(count, grain, rank, body, interruptions, only_copies);
    for (i64 i = 0; i < count; i++) body(i);
  }
};

struct Step {
  std::function<void(const StepContext&)> run;
};

// A count that threads can wait to see at zero, and that steps can change without the GIL.
class Latch {
 public:
  explicit Latch(i64 count) : count_(count) {}

  void add(i64 change) {
    std::lock_guard lock(mutex_);
    count_ += change;
    if (count_ <= 0) opened_.notify_all();
  }
  bool is_open() {
    std::lock_guard lock(mutex_);
    return count_ <= 0;
  }
  bool wait(double seconds) {
    std::unique_lock lock(mutex_);
    return opened_.wait_for(lock, std::chrono::duration<double>(seconds), [&] { return count_ <= 0; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable opened_;
  i64 count_;
};

}  // namespace stoker
