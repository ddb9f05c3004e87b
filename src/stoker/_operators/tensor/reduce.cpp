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

}  // namespace

STOKER_BINDINGS(module) {
  {
    using T = Slabs;
    Layout<T> layout;
    layout.FIELD(source).FIELD(outer).FIELD(length).FIELD(inner).FIELD(chunk).FIELD(chunks).FIELD(type).FIELD(lanes);
    layout.publish(module, "SLABS");
  }
  {
    using T = Columns;
    Layout<T>().FIELD(values).FIELD(step).publish(module, "COLUMNS");
  }
  {
    using T = ReduceJob;
    Layout<T> layout;
    layout.FIELD(slabs).FIELD(output).FIELD(centres).FIELD(divisor).FIELD(epsilon).FIELD(scale);
    layout.FIELD(reduction).FIELD(finish).FIELD(output_type).publish(module, "REDUCE_JOB");
  }
  {
    using T = NormalizeJob;
    Layout<T> layout;
    layout.FIELD(slabs).FIELD(output).FIELD(means).FIELD(factors).FIELD(divisor).FIELD(epsilon).FIELD(scale);
    layout.FIELD(shift).FIELD(output_type).publish(module, "NORMALIZE_JOB");
  }
  module.def(
      "reduce", [](nb::handle jobs) { return for_each_chunk(table<ReduceJob>(jobs), reduce_chunks); },
      nb::keep_alive<0, 1>());
  module.def(
      "normalize", [](nb::handle jobs) { return for_each_chunk(table<NormalizeJob>(jobs), normalize_chunks); },
      nb::keep_alive<0, 1>());
}

}  // namespace stoker
