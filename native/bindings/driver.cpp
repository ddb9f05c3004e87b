// Quick questions to the CUDA driver, which keep the GIL. cuda-bindings lets go of it, and winning it back takes far
// longer. Python hands over each function's address. Nothing that can wait for the GPU belongs here.
#include "bindings/kernel.h"

namespace stoker {

STOKER_BINDINGS(module) {
  module.def("has_event_passed",
             [](Address query, Address event) { return !reinterpret_cast<int (*)(Address)>(query)(event); });
  // A thread that has no context is taken to use device 0.
  module.def("current_device", [](Address get_device) {
    int device = 0;
    return reinterpret_cast<int (*)(int*)>(get_device)(&device) ? 0 : device;
  });
}

}  // namespace stoker
