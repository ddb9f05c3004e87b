#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include <chrono>

#include "bindings/kernel.h"
#include "engine/cuda_stream.h"
#include "engine/planners.h"
#include "engine/step.h"
#include "engine/transfer.h"
#include "instruction_set.h"

using namespace nb::literals;

namespace stoker {
namespace {

void run_signal_handlers() {
  nb::gil_scoped_acquire acquire;
  if (PyErr_CheckSignals()) throw nb::python_error();
}

// Before 3.14, Python ends a daemon thread that asks for the GIL during shutdown by unwinding its stack, and C++
// answers that with an abort. Such a thread sleeps instead, as it does in 3.14.
void park_threads_at_exit() {
  static const std::thread::id exiting = std::this_thread::get_id();
  static const std::terminate_handler previous = std::set_terminate([] {
    while (!Py_IsInitialized() && std::this_thread::get_id() != exiting) pause();
    previous();
  });
}

void run_steps(const std::vector<Step*>& steps, ThreadPool* pool, i64 rank, Planners* planners) {
  nb::gil_scoped_release release;
  struct Away {
    Planners* planners;
    explicit Away(Planners* planners) : planners(planners) {
      if (planners) planners->add(-1);
    }
    ~Away() {
      if (planners) planners->take_turn();
    }
  } away(planners);
  // Without planners, this is the caller's own thread.
  Interruptions interruptions(run_signal_handlers);
  for (Step* step : steps) step->run({pool, rank, planners ? nullptr : &interruptions});
}

Step upload_arena(const Arena& arena, const CudaStream& stream, Address target) {
  return {[&, target](const StepContext&) {
    if (!arena.has_overflowed()) stream.copy(target, arena.block(), arena.demand());
  }};
}

template <auto kMethod, class... Arguments>
Step stream_step(const CudaStream& stream, Arguments... arguments) {
  return {[=, &stream](const StepContext&) { (stream.*kMethod)(arguments...); }};
}

double read_clock() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

STOKER_BINDINGS(module) {
  using Unlocked = nb::call_guard<nb::gil_scoped_release>;
  using KeepsSelf = nb::keep_alive<0, 1>;

  nb::class_<ThreadPool>(module, "ThreadPool")
      .def(nb::init<i32>())
      .def("pin", &ThreadPool::pin)
      .def("cancel", &ThreadPool::cancel)
      .def("disown", &ThreadPool::disown)
      .def("close", &ThreadPool::close, Unlocked());

  nb::class_<Step>(module, "Step").def("run_here", [](Step& step) { step.run({nullptr, 0}); });
  module.def("run_steps", run_steps, "steps"_a, "pool"_a.none(), "rank"_a, "planners"_a.none());

  nb::class_<Latch>(module, "Latch")
      .def(nb::init<i64>())
      .def("add", &Latch::add)
      .def("is_open", &Latch::is_open)
      .def("wait", &Latch::wait, Unlocked())
      .def(
          "count_down_step", [](Latch& latch) { return Step{[&](const StepContext&) { latch.add(-1); }}; },
          KeepsSelf());

  nb::class_<Planners>(module, "Planners")
      .def(nb::init<>())
      .def("add", &Planners::add)
      .def("is_open", [](Planners& planners) { return planners.is_open(); })
      .def("wait", [](Planners& planners, double seconds) { return planners.wait(seconds); }, Unlocked());

  nb::class_<CudaStream>(module, "CudaStream")
      .def(nb::init<const std::vector<Address>&, Address, Address, Address>())
      .def("copy", stream_step<&CudaStream::copy, Address, Address, size_t>, KeepsSelf())
      .def("zero", stream_step<&CudaStream::zero, Address, size_t>, KeepsSelf())
      .def("wait_for", stream_step<&CudaStream::wait_for, Address>, KeepsSelf())
      .def("follow", stream_step<&CudaStream::follow, Address>, KeepsSelf())
      .def("mark", stream_step<&CudaStream::mark>, KeepsSelf())
      .def("synchronize", stream_step<&CudaStream::synchronize>, KeepsSelf())
      .def("launch", stream_step<&CudaStream::launch, Address, u32, u32, std::vector<u64>>, KeepsSelf());

  nb::class_<Arena>(module, "Arena")
      .def(nb::init<Address, i64>())
      .def_prop_ro("demand", &Arena::demand)
      .def_prop_ro("has_overflowed", &Arena::has_overflowed)
      .def("upload", upload_arena, nb::keep_alive<0, 1>(), nb::keep_alive<0, 2>());
  module.attr("BEST_INSTRUCTION_SET") = i32(best_instruction_set());
  module.def("use_instruction_set",
             [](i32 set) { instruction_set = InstructionSet(clamp<i32>(set, 0, best_instruction_set())); });
  module.def("is_in_environment", [](const char* name) { return getenv(name) != nullptr; });
  module.def("park_threads_at_exit", park_threads_at_exit);
  module.def("leak", [](nb::handle object) { object.inc_ref(); });
  module.def("address_of", [](Span<u8> array) { return Address(array.data); });
  module.def("write_at", [](Address target, Span<u8> bytes) {
    if (bytes.size) memcpy(at<u8>(target), bytes.data, bytes.size);
  });

  // Reads the clock between steps, where Python could only do so by waiting for the GIL.
  module.def("read_clock", read_clock);
  module.def("clock_step", [](Address target) {
    return Step{[=](const StepContext&) { *reinterpret_cast<double*>(target) = read_clock(); }};
  });
}

}  // namespace stoker
