// Cuts samples into the slabs that reductions work on.
#include "_operators/tensor/reduce.h"
#include "bindings/grid.h"
#include "bindings/kernel.h"

namespace stoker {
namespace {

constexpr i64 kCpuChunk = 1 << 20, kFewestRows = 256;
constexpr i64 kWarp = 32, kWarpColumns = 16, kThreadRows = 128;

static_assert(offsetof(ReduceJob, slabs) == 0 && offsetof(NormalizeJob, slabs) == 0);

// The axes from `first` up to `last` are reduced. Gives the most chunks that any sample has.
i64 cut_slabs(nb::handle job_table, nb::handle address_table, nb::handle shape_table, i32 type, i64 first, i64 last,
              bool on_gpu) {
  const Span<u8> jobs = table<u8>(job_table);
  const Grid<i64> shapes(shape_table), addresses(address_table, shapes.rows);
  if (shapes.rows * i64(sizeof(Slabs)) > jobs.size) throw nb::value_error("a job table has the wrong size");
  i64 most_chunks = 1;
  for (i64 i = 0; i < shapes.rows; i++) {
    Slabs& slabs = *reinterpret_cast<Slabs*>(jobs.data + jobs.size / shapes.rows * i);
    slabs = {Address(addresses(i)), 1, 1, 1, 0, 0, type, 0};
    for (i64 axis = 0; axis < shapes.columns; axis++)
      (axis < first ? slabs.outer : axis < last ? slabs.length : slabs.inner) *= shapes(i, axis);
    if (on_gpu) slabs.lanes = slabs.inner < kWarpColumns && slabs.length >= kWarp / 2 ? kWarp : 1;
    slabs.chunk = on_gpu ? slabs.lanes * kThreadRows : greater(kCpuChunk / greater<i64>(slabs.inner, 1), kFewestRows);
    slabs.chunks = greater<i64>(ceil_div(slabs.length, slabs.chunk), 1);
    most_chunks = greater(most_chunks, slabs.chunks);
  }
  return most_chunks;
}

}  // namespace

STOKER_BINDINGS(module) { module.def("cut_slabs", cut_slabs); }

}  // namespace stoker
