// The CPU's loops for jobs that a GPU runs one element to a thread.
#pragma once
#include "_data/convert.h"
#include "engine/step.h"
#include "span.h"

namespace stoker {

// A job may overload this, and `indivisible_elements`, to work a row at a time with the same results.
template <class Job>
void compute_range(const Job& shared, i64 begin, i64 end) {
  const Job job = shared;  // a local copy cannot alias the output
  for (i64 index = begin; index < end; index++) compute_element(job, index);
}

// Tasks are cut at multiples of this, so that rows stay whole.
template <class Job>
i64 indivisible_elements(const Job&) {
  return 1;
}

template <class Job>
Step compute_elements(Span<Job> jobs) {
  return {[=](const StepContext& context) {
    constexpr i64 kTaskElements = 1 << 18;
    struct Task {
      const Job* job;
      i64 begin, end;
    };
    std::vector<Task> tasks;
    i64 total = 0;
    for (const Job& job : jobs) {
      if (!job.count) continue;
      i64 unit = indivisible_elements(job), size = ceil_div(kTaskElements, unit) * unit;
      for (i64 begin = 0; begin < job.count; begin += size)
        tasks.push_back({&job, begin, lesser(begin + size, job.count)});
      total += job.count;
    }
    i64 count = tasks.size(), grain = greater<i64>(count * (kTaskElements / 16) / (total + 1), 1);
    context.parallel_for(count, grain, [&](i64 i) { compute_range(*tasks[i].job, tasks[i].begin, tasks[i].end); });
  }};
}

}  // namespace stoker
