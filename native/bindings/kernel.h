// How a family of operators adds its kernels to the extension, from a file of its own.
#pragma once
#include "bindings/tables.h"
#include "engine/elements.h"

namespace stoker {

// `_native.NAME(jobs)` gives the CPU's step for a table of jobs: see compute_elements.
template <class Job>
void bind_elements(nb::module_& module, const char* name) {
  module.def(name, compute_elements<Job>, nb::keep_alive<0, 1>());
}

// `_native.NAME(jobs)` gives a step that calls `process` on each job. A worker takes `grain` of them at once.
template <class Job, class Process>
void bind_samples(nb::module_& module, const char* name, Process process, i64 grain) {
  auto make_step = [=](Span<Job> jobs) {
    return Step{
        [=](const StepContext& context) { context.parallel_for(jobs.size, grain, [&](i64 i) { process(jobs[i]); }); }};
  };
  module.def(name, make_step, nb::keep_alive<0, 1>());
}

}  // namespace stoker

// Starts a function body that runs when the extension is imported. One to a file, inside namespace stoker.
#define STOKER_BINDINGS(module)                                      \
  static void bind_file(nb::module_&);                               \
  static const bool kBound = (binders().push_back(bind_file), true); \
  static void bind_file(nb::module_& module)
