#pragma once
#include <atomic>
#include <chrono>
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

// Lets a thread that waits for the workers be interrupted: `check` is called now and then, and may throw.
class Interruptions {
 public:
  static constexpr std::chrono::milliseconds kInterval{50};

  explicit Interruptions(void (*check)()) : check_(check) {}
  void poll() {
    const auto now = std::chrono::steady_clock::now();
    if (now - checked_ < kInterval) return;
    checked_ = now;
    check_();
  }

 private:
  void (*check_)();
  std::chrono::steady_clock::time_point checked_ = std::chrono::steady_clock::now();
};

// Workers shared by every batch in flight. Several threads may run loops at once; the lowest rank is served first.
class ThreadPool {
 public:
  explicit ThreadPool(i32 threads);
  ~ThreadPool() { close(); }

  // Calls `body(i)` for each i below `count`, `grain` at a time, and rethrows the first exception.
  //
  // Loops that `only_copy` share half of a large pool. More workers would add no bandwidth, and would leave no core
  // for the threads that run Python. A loop that takes long must be waiting for storage, and then gets them all.
  void parallel_for(i64 count, i64 grain, i64 rank, const std::function<void(i64)>& body,
                    Interruptions* interruptions = nullptr, bool only_copy = false);
  // Abandons the work that has not started, and refuses more. It does not wait.
  void cancel();
  // The same, and joins the workers.
  void close();
  // In a forked child, which has no workers and may find the mutex locked. The pool must never be destroyed there.
  void disown() { is_disowned_ = true; }
  void pin(i32 worker, const std::vector<i32>& cores);
  i32 size() const { return size_; }

 private:
  struct Loop {
    const std::function<void(i64)>& body;
    i64 count, grain, rank;
    bool is_narrow;
    i64 next = 0, running = 0;
    std::exception_ptr error{};
    std::condition_variable finished{};
    std::atomic<bool> is_abandoned{false};
  };

  void work();
  Loop* next_loop() const;
  void abandon(Loop& loop, std::exception_ptr cause);

  const i32 size_, narrow_size_;
  i32 narrow_running_ = 0;
  std::mutex mutex_;
  std::condition_variable work_arrived_;
  std::vector<Loop*> loops_;  // those with work left to hand out, by rank
  std::vector<std::thread> workers_;
  bool closed_ = false, is_disowned_ = false;
};

}  // namespace stoker
