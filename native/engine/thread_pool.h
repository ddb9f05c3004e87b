#pragma once
#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "_device/portable.h"

namespace stoker {

struct Cancelled : std::exception {
  const char* what() const noexcept override { return "the pipeline was closed"; }
};

// Workers shared by every batch in flight. Several threads may run loops at once; the lowest rank is served first.
class ThreadPool {
 public:
  explicit ThreadPool(i32 threads);
  ~ThreadPool() { close(); }

  // Calls `body(i)` for each i below `count`, `grain` at a time, and rethrows the first exception.
  void parallel_for(i64 count, i64 grain, i64 rank, const std::function<void(i64)>& body);
  // Abandons the work that has not started, and joins the workers.
  void close();
  void pin(i32 worker, const std::vector<i32>& cores);
  i32 size() const { return size_; }

 private:
  struct Loop {
    const std::function<void(i64)>& body;
    i64 count, grain, rank, next = 0, running = 0;
    std::exception_ptr error{};
    std::condition_variable finished{};
  };

  void work();

  const i32 size_;
  std::mutex mutex_;
  std::condition_variable work_arrived_;
  std::vector<Loop*> loops_;  // those with work left to hand out, by rank
  std::vector<std::thread> workers_;
  bool closed_ = false;
};

}  // namespace stoker
