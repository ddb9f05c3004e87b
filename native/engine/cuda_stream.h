// The few CUDA driver calls that steps make. Python loads the driver and hands over their addresses, so the
// extension builds and loads without CUDA.
#pragma once
#include <stdexcept>
#include <string>
#include <vector>

#include "_device/portable.h"

namespace stoker {

class CudaStream {
 public:
  // `functions` is in the order of NATIVE_FUNCTIONS in driver.py.
  CudaStream(const std::vector<Address>& functions, Address context, Address stream, Address event)
      : functions_(functions), context_(context), stream_(stream), event_(event) {
    if (functions.size() != kFunctions) throw std::invalid_argument("wrong number of CUDA driver functions");
  }

  // Worker and caller threads may have another context current, so each call brackets itself.
  void copy(Address to, Address from, size_t bytes) const {
    if (bytes) in_context([&] { call(kMemcpyAsync, to, from, bytes, stream_); });
  }
  void zero(Address to, size_t bytes) const {
    if (bytes) in_context([&] { call(kMemsetAsync, to, u8(0), bytes, stream_); });
  }
  void wait_for(Address event) const {
    in_context([&] { call(kStreamWaitEvent, stream_, event, 0u); });
  }
  void mark() const {
    in_context([&] { call(kEventRecord, event_, stream_); });
  }
  // Later work comes after what is now on the other stream.
  void follow(Address other) const {
    in_context([&] { call(kEventRecord, event_, other), call(kStreamWaitEvent, stream_, event_, 0u); });
  }
  void wait_for_mark() const {
    in_context([&] { call(kEventSynchronize, event_); });
  }
  void synchronize() const { mark(), wait_for_mark(); }
  // Every kernel parameter is 8 bytes wide.
  void launch(Address kernel, u32 blocks, u32 threads, std::vector<u64> parameters) const {
    std::vector<void*> pointers;
    for (u64& parameter : parameters) pointers.push_back(&parameter);
    if (blocks)
      in_context([&] {
        call(kLaunchKernel, kernel, blocks, 1u, 1u, threads, 1u, 1u, 0u, stream_, pointers.data(), Address(0));
      });
  }

 private:
  enum Function {
    kPushContext,
    kPopContext,
    kErrorName,
    kMemcpyAsync,
    kMemsetAsync,
    kStreamWaitEvent,
    kEventRecord,
    kEventSynchronize,
    kLaunchKernel,
    kFunctions
  };

  template <class... Arguments>
  int try_call(Function function, Arguments... arguments) const {
    return reinterpret_cast<int (*)(Arguments...)>(functions_[function])(arguments...);
  }

  template <class... Arguments>
  void call(Function function, Arguments... arguments) const {
    if (int status = try_call(function, arguments...)) {
      const char* name = nullptr;
      try_call(kErrorName, status, &name);
      throw std::runtime_error(std::string("the CUDA driver reported ") + (name ? name : std::to_string(status)));
    }
  }

  template <class Body>
  void in_context(Body body) const {
    call(kPushContext, context_);
    struct Pop {
      const CudaStream* stream;
      ~Pop() {
        Address context;
        stream->try_call(kPopContext, &context);
      }
    } pop{this};
    body();
  }

  std::vector<Address> functions_;
  Address context_, stream_, event_;
};

}  // namespace stoker
