// Binding work that runs on the CPU only, a whole sample at a time.
#pragma once
#include "bindings/kernel.h"

namespace stoker {

// `_native.NAME(jobs)` gives a step that calls `process` on each job. A worker takes `grain` of them at once.
template <class Job>
void bind_samples(nb::module_& module, const char* name, void (*process)(Job&), i64 grain) {
  module.def(
      name,
      [=](nb::handle array) {
        Span<Job> jobs = table<Job>(array);
        return Step{[=](const StepContext& context) {
          context.parallel_for(jobs.size, grain, [&](i64 i) { process(jobs[i]); });
        }};
      },
      nb::keep_alive<0, 1>());
}

}  // namespace stoker
