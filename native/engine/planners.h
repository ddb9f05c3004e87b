#pragma once
#include "engine/step.h"

namespace stoker {

// Counts the threads that have Python to run, and has them take turns. NumPy lets go of the GIL many times in a
// batch's plan, so planners that ran together would spend longer handing it over than working.
class Planners : public Latch {
 public:
  Planners() : Latch(0) {}

  // A thread that counts itself out also ends its turn.
  void add(i64 change) {
    Latch::add(change);
    std::lock_guard lock(mutex_);
    if (change > 0 || holder_ != std::this_thread::get_id()) return;
    holder_ = {};
    turn_ended_.notify_one();
  }

  // A turn is a courtesy and not a lock: a planner with a lot of Python to run, or one that waits for another, is
  // overtaken.
  void take_turn() {
    Latch::add(1);
    std::unique_lock lock(mutex_);
    turn_ended_.wait_for(lock, std::chrono::milliseconds(3), [&] { return holder_ == std::thread::id(); });
    holder_ = std::this_thread::get_id();
  }

 private:
  std::mutex mutex_;
  std::condition_variable turn_ended_;
  std::thread::id holder_;
};

}  // namespace stoker
