// Reads the clock between steps, where Python could only do so by waiting for the GIL.
#include <chrono>

#include "bindings/kernel.h"
#include "engine/step.h"

namespace stoker {
namespace {

double read_clock() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

STOKER_BINDINGS(module) {
  module.def("read_clock", read_clock);
  module.def("clock_step", [](Address target) {
    return Step{[=](const StepContext&) { *reinterpret_cast<double*>(target) = read_clock(); }};
  });
}

}  // namespace stoker
