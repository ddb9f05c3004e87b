// How a family of operators adds its kernels to the extension, from a file of its own.
#pragma once
#include <vector>

#include "bindings/tables.h"
#include "engine/elements.h"

namespace stoker {

using Binder = void (*)(nb::module_&);

inline std::vector<Binder>& binders() {
  static std::vector<Binder> all;
  return all;
}

// `_native.NAME(jobs)` gives the CPU's step for a table of jobs: see compute_elements.
template <class Job>
void bind_elements(nb::module_& module, const char* name) {
  module.def(name, [](nb::handle jobs) { return compute_elements(table<Job>(jobs)); }, nb::keep_alive<0, 1>());
}

}  // namespace stoker

// Starts a function body that runs when the extension is imported. One to a file, inside namespace stoker.
#define STOKER_BINDINGS(module)                                      \
  static void bind_file(nb::module_&);                               \
  static const bool kBound = (binders().push_back(bind_file), true); \
  static void bind_file(nb::module_& module)
