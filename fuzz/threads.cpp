// Not a fuzzer: it uses the thread pool, Latch and Planners as lanes and callers do, for some seconds, under TSan.
#include <random>

#include "engine/planners.h"
#include "input.h"

using namespace stoker;

namespace {

struct Interrupt {};

// Plain memory, so that only the pool's and the latch's own ordering makes these accesses safe.
struct Batch {
  std::vector<i64> values;
  Latch done{1};
  bool is_whole = false;
};

void plan(ThreadPool& pool, Planners& planners, Batch& batch, u32 seed) {
  std::minstd_rand random(seed);
  const i64 count = random() % 200, failing = random() % 1000;
  const bool is_slow = random() % 200 == 0;
  Interruptions interruptions([] { throw Interrupt(); });
  batch.values.resize(count);
  planners.add(-1);
  try {
    StepContext{&pool, i64(random() % 4), seed % 2 ? &interruptions : nullptr, seed % 3 == 0}.parallel_for(
        count, 1 + random() % 8, [&](i64 i) {
          if (i == failing) throw std::runtime_error("a step failed");
          if (is_slow) std::this_thread::sleep_for(std::chrono::milliseconds(2));
          batch.values[i] = i + 1;
        });
    REQUIRE(failing >= count);
    batch.is_whole = true;
  } catch (const std::exception&) {
  } catch (Interrupt) {
  }
  batch.done.add(-1);
  planners.take_turn();
  planners.add(-1);
}

void run_round(u32 seed) {
  std::minstd_rand random(seed);
  ThreadPool pool(seed % 5 ? 1 + random() % 4 : 12);
  Planners planners;
  Batch batches[4];
  std::vector<std::thread> threads;
  for (Batch& batch : batches) {
    planners.add(1);
    threads.emplace_back(plan, std::ref(pool), std::ref(planners), std::ref(batch), random());
  }
  if (seed % 3 == 0) threads.emplace_back([&] { seed % 2 ? pool.cancel() : pool.close(); });
  if (seed % 9 == 0) pool.close();
  for (Batch& batch : batches) {
    while (!batch.done.is_open()) batch.done.wait(0.001), planners.wait(0.0001);
    for (size_t i = 0; i < batch.values.size(); i++) REQUIRE(batch.values[i] == i64(i) + 1 || !batch.is_whole);
  }
  for (std::thread& thread : threads) thread.join();
  REQUIRE(planners.is_open());
}

}  // namespace

int main(int, char** arguments) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(atoi(arguments[1]));
  u32 rounds = 0;
  while (std::chrono::steady_clock::now() < end) run_round(++rounds);
  printf("#%u DONE\n", rounds);
}
