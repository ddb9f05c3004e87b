// Quick calls to the CUDA driver, which keep the GIL. cuda-bindings lets go of it, and winning it back takes far
// longer. Python hands over each function's address. No binding here may wait for the GPU.
#include <nanobind/stl/vector.h>

#include <array>
#include <stdexcept>
#include <string>

#include "bindings/kernel.h"

namespace stoker {
namespace {

// In the order of _QUICK_FUNCTIONS in driver.py.
enum Function {
  kPushContext,
  kPopContext,
  kExchangeCaptureMode,
  kEventQuery,
  kEventSynchronize,
  kRecordContext,
  kLaunchKernel,
  kErrorName,
  kFunctions
};
std::array<Address, kFunctions> functions;

template <class... Arguments>
int call(Function function, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(functions[function])(arguments...);
}

void check(int status) {
  if (!status) return;
  const char* name = nullptr;
  call(kErrorName, status, &name);
  throw std::runtime_error(std::string("the CUDA driver reported ") + (name ? name : std::to_string(status)));
}

// In any other mode, a thread that waits for an event or allocates spoils a CUDA graph that is being captured.
constexpr int kRelaxed = 2;

int exchange_capture_mode(int mode) {
  call(kExchangeCaptureMode, &mode);
  return mode;
}

int call_relaxed(Function function, Address event) {
  int mode = exchange_capture_mode(kRelaxed), status = call(function, event);
  exchange_capture_mode(mode);
  return status;
}

// What a CudaStream calls in place of the driver's own two functions.
int synchronize_event(Address event) { return call_relaxed(kEventSynchronize, event); }

int launch_from_slot(const Address* slot, u32 blocks_x, u32 blocks_y, u32 blocks_z, u32 threads_x, u32 threads_y,
                     u32 threads_z, u32 shared_bytes, Address stream, void** parameters, Address extra) {
  return call(kLaunchKernel, *slot, blocks_x, blocks_y, blocks_z, threads_x, threads_y, threads_z, shared_bytes, stream,
              parameters, extra);
}

}  // namespace

STOKER_BINDINGS(module) {
  // Gives the stand-ins for cuEventSynchronize and cuLaunchKernel.
  module.def("use_driver", [](const std::vector<Address>& given) {
    for (size_t i = 0; i < kFunctions; i++) functions[i] = given.at(i);
    return std::vector<Address>{Address(&synchronize_event), Address(&launch_from_slot)};
  });
  // Gives the capture mode to go back to.
  module.def("enter_context", [](Address context) {
    check(call(kPushContext, context));
    return exchange_capture_mode(kRelaxed);
  });
  module.def("leave_context", [](int capture_mode) {
    Address context;
    exchange_capture_mode(capture_mode);
    call(kPopContext, &context);
  });
  module.def("record_context", [](Address context, Address event) { check(call(kRecordContext, context, event)); });
  module.def("has_event_passed", [](Address event) { return !call_relaxed(kEventQuery, event); });
  // A thread that has no context is taken to use device 0.
  module.def("current_device", [](Address get_device) {
    int device = 0;
    return reinterpret_cast<int (*)(int*)>(get_device)(&device) ? 0 : device;
  });
}

}  // namespace stoker
