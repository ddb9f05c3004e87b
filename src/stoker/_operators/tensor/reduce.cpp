#include "_operators/tensor/reduce.h"

#include <memory>

#include "_operators/tensor/columns.h"
#include "bindings/kernel.h"
#include "instruction_set.h"
#include "rows.h"

namespace stoker {
namespace {

template <class Total>
Row finished(const ReduceJob&, Total* totals, i64) {
  constexpr i32 kWidth = (sizeof(Total) > 1) + (sizeof(Total) > 2) + (sizeof(Total) > 4);
  return {Address(totals), std::is_same_v<Total, float> ? kF32 : (std::is_signed_v<Total> ? kI8 : kU8) + kWidth, 1};
}

Row finished(const ReduceJob& shared, double* totals, i64 count) {
  vectorized([&, job = shared] {
    for (i64 i = 0; i < count; i++) totals[i] = finish(job, totals[i]);
  });
  return {Address(totals), kF64, 1};
}

template <class Reducer, class Element>
void reduce_typed(const ReduceJob& job, i64 first, i64 last) {
  using Total = typename Reducer::Total;
  const Slabs slabs = job.slabs;
  const i64 count = (last - first) * slabs.inner;
  const std::unique_ptr<Total[]> totals(new Total[count]);
  vectorized([&] {
    const Columns centres = job.centres;
    for (i64 number = first; number < last; number++) {
      const Chunk chunk(slabs, number);
      reduce_rows<Reducer>(totals.get() + (number - first) * slabs.inner, at<const Element>(slabs.source) + chunk.first,
                           chunk.rows, slabs.inner, centres, chunk.column);
    }
  });
  convert_row(Row{job.output, job.output_type, 1}.from(first * slabs.inner), finished(job, totals.get(), count), count);
}

void reduce_chunks(const ReduceJob& job, i64 first, i64 last) {
  with_reducer(job.slabs.type, job.reduction, [&](auto element, auto reducer) {
    using Element = std::conditional_t<std::is_same_v<decltype(element), bool>, u8, decltype(element)>;
    reduce_typed<decltype(reducer), Element>(job, first, last);
  });
}

constexpr i64 kCpuChunk = 1 << 20, kFewestRows = 256;
constexpr i64 kWarp = 32, kWarpColumns = 16, kThreadRows = 128;

static_assert(offsetof(ReduceJob, slabs) == 0 && offsetof(NormalizeJob, slabs) == 0);

// The axes from `first` up to `last` are reduced. Gives the most chunks that any sample has.
i64 cut_slabs(Span<u8> jobs, Array address_table, Array shape_table, i32 type, i64 first, i64 last, bool on_gpu) {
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

STOKER_TABLE(SLABS, Slabs, source, outer, length, inner, chunk, chunks, type, lanes);
STOKER_TABLE(COLUMNS, Columns, values, step);
STOKER_TABLE(REDUCE_JOB, ReduceJob, slabs, output, centres, divisor, epsilon, scale, reduction, finish, output_type);

STOKER_BINDINGS(module) {
  module.def(
      "reduce", [](Span<ReduceJob> jobs) { return for_each_chunk(jobs, reduce_chunks); }, nb::keep_alive<0, 1>());

  // Cuts samples into the slabs that reductions work on.
  module.def("cut_slabs", cut_slabs);
}

}  // namespace stoker
