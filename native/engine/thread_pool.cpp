#include "engine/thread_pool.h"

#include <pthread.h>

#include <algorithm>
#include <system_error>

namespace stoker {
namespace {

constexpr i32 kLeastNarrowSize = 8;
constexpr std::chrono::milliseconds kLongestCopy{4};

}  // namespace

ThreadPool::ThreadPool(i32 threads) : size_(threads), narrow_size_(greater(threads / 2, kLeastNarrowSize)) {
  try {
    for (i32 i = 0; i < threads; i++) {
      workers_.emplace_back([this] { work(); });
#ifdef __linux__
      // Named from here, since the thread itself may not get a core for a while.
      pthread_setname_np(workers_.back().native_handle(), "stoker-worker");
#endif
    }
  } catch (...) {
    close();
    throw;
  }
}

void ThreadPool::parallel_for(i64 count, i64 grain, i64 rank, const std::function<void(i64)>& body,
                              Interruptions* interruptions, bool only_copy) {
  if (count <= 0) return;
  if (is_disowned_) throw std::runtime_error("its threads stayed in the parent of this forked process");
  if (interruptions) interruptions->poll();
  const bool is_narrow = only_copy && narrow_size_ < size_;
  Loop loop{body, count, grain, rank, is_narrow};
  std::unique_lock lock(mutex_);
  if (closed_) throw Cancelled();
  loops_.insert(std::find_if(loops_.begin(), loops_.end(), [&](Loop* other) { return other->rank > rank; }), &loop);
  lock.unlock();
  if (is_narrow || count <= grain) {
    for (i64 woken = 0; woken < lesser<i64>(ceil_div(count, grain), narrow_size_); woken++) work_arrived_.notify_one();
  } else {
    work_arrived_.notify_all();
  }
  lock.lock();
  auto has_finished = [&] { return loop.next >= loop.count && loop.running == 0; };
  if (is_narrow && !loop.finished.wait_for(lock, kLongestCopy, has_finished)) {
    loop.is_narrow = false;
    work_arrived_.notify_all();
  }
  while (interruptions && !loop.finished.wait_for(lock, Interruptions::kInterval, has_finished)) {
    lock.unlock();
    try {
      interruptions->poll();
      lock.lock();
    } catch (...) {
      lock.lock();
      abandon(loop, std::current_exception());
      break;
    }
  }
  loop.finished.wait(lock, has_finished);
  if (loop.error) std::rethrow_exception(loop.error);
}

void ThreadPool::abandon(Loop& loop, std::exception_ptr cause) {
  loops_.erase(std::remove(loops_.begin(), loops_.end(), &loop), loops_.end());
  loop.next = loop.count, loop.is_abandoned = true;
  loop.error = std::move(cause);
  loop.finished.notify_one();
}

ThreadPool::Loop* ThreadPool::next_loop() const {
  for (Loop* loop : loops_)
    if (!loop->is_narrow || narrow_running_ < narrow_size_) return loop;
  return nullptr;
}

void ThreadPool::work() {
  std::unique_lock lock(mutex_);
  for (;;) {
    work_arrived_.wait(lock, [&] { return closed_ || next_loop(); });
    if (closed_) return;
    Loop& loop = *next_loop();
    const bool is_narrow = loop.is_narrow;
    i64 begin = loop.next, end = lesser(begin + loop.grain, loop.count);
    loop.next = end;
    loop.running++, narrow_running_ += is_narrow;
    if (end == loop.count) loops_.erase(std::find(loops_.begin(), loops_.end(), &loop));
    lock.unlock();
    std::exception_ptr error;
    try {
      for (i64 i = begin; i < end && !loop.is_abandoned; i++) loop.body(i);
    } catch (...) {
      error = std::current_exception();
    }
    lock.lock();
    if (!loop.error) loop.error = std::move(error);
    error = nullptr;
    narrow_running_ -= is_narrow;
    if (--loop.running == 0 && loop.next >= loop.count) loop.finished.notify_one();
  }
}

void ThreadPool::pin(i32 worker, const std::vector<i32>& cores) {
#ifdef __linux__
  cpu_set_t set;
  CPU_ZERO(&set);
  for (i32 core : cores) CPU_SET(core, &set);
  if (int error = pthread_setaffinity_np(workers_.at(worker).native_handle(), sizeof set, &set)) {
    throw std::system_error(error, std::generic_category(), "cannot pin a worker thread");
  }
#endif
}

void ThreadPool::cancel() {
  std::lock_guard lock(mutex_);
  closed_ = true;
  while (!loops_.empty()) abandon(*loops_.back(), std::make_exception_ptr(Cancelled()));
  work_arrived_.notify_all();
}

void ThreadPool::close() {
  cancel();
  std::vector<std::thread> workers;
  {
    std::lock_guard lock(mutex_);
    workers.swap(workers_);
  }
  for (std::thread& worker : workers) worker.join();
}

}  // namespace stoker
