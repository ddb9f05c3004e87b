#include "_operators/tensor/columns.h"
#include "bindings/kernel.h"
#include "instruction_set.h"
#include "rows.h"

namespace stoker {
namespace {

template <class Element>
void normalize_strip(float* __restrict to, const Element* from, i64 count, const float* means, const float* factors,
                     float shift) {
  for (i64 i = 0; i < count; i++) to[i] = normalize(convert<float>(from[i]), means[i], factors[i], shift);
}

template <class Element>
void apply(const NormalizeJob& job, const Chunk& chunk, const Columns& means, const Columns& factors) {
  const i64 inner = job.slabs.inner, abreast = rows_abreast(chunk.rows, inner), end = chunk.rows * inner;
  const Element* source = at<const Element>(job.slabs.source) + chunk.first;
  const Row output{job.output, job.output_type, 1};
  alignas(32) float strip_means[kWidestStrip], strip_factors[kWidestStrip], values[kWidestStrip];
  if (inner == 1 && job.output_type == kF32) {
    const float mean = *at<float>(means.values), factor = *at<float>(factors.values), shift = job.shift;
    float* __restrict to = at<float>(job.output) + chunk.first;
    for (i64 i = 0; i < end; i++) to[i] = normalize(convert<float>(source[i]), mean, factor, shift);
    return;
  }
  for (i64 left = 0; left < inner; left += kWidestStrip) {
    const i64 columns = lesser(kWidestStrip, inner - left);
    repeat_columns(strip_means, means, left, columns, abreast);
    repeat_columns(strip_factors, factors, left, columns, abreast);
    for (i64 done = left; done < end; done += abreast * inner) {
      const i64 count = lesser(columns * abreast, end - done);
      float* to = job.output_type == kF32 ? at<float>(job.output) + chunk.first + done : values;
      normalize_strip(to, source + done, count, strip_means, strip_factors, job.shift);
      if (to == values) convert_row(output.from(chunk.first + done), float_row(values), count);
    }
  }
}

Columns from_column(const Columns& columns, i64 first) {
  return {columns.values + first * columns.step * sizeof(float), columns.step};
}

// A chunk is measured and then written while it is still in the cache.
template <class Element>
void normalize_typed(const NormalizeJob& job, i64 first, i64 last) {
  using T = decltype(widen(Element{}));
  const Slabs& slabs = job.slabs;
  const i64 inner = slabs.inner, measured = job.means.values && job.factors.values ? 0 : inner;
  std::vector<double> totals(measured);
  std::vector<float> own_means(measured), own_factors(measured);
  vectorized([&] {
    for (i64 number = first; number < last; number++) {
      const Chunk chunk(slabs, number);
      const Element* source = at<const Element>(slabs.source) + chunk.first;
      Columns means = from_column(job.means, chunk.column), factors = from_column(job.factors, chunk.column);
      if (!job.means.values) {
        reduce_rows<RealSum<T>>(totals.data(), source, chunk.rows, inner, {}, 0);
        for (i64 i = 0; i < inner; i++) own_means[i] = float(totals[i] / slabs.length);
        means = {Address(own_means.data()), 1};
      }
      if (!job.factors.values) {
        reduce_rows<Squares<T>>(totals.data(), source, chunk.rows, inner, means, 0);
        for (i64 i = 0; i < inner; i++)
          own_factors[i] = float(inverse_deviation(totals[i], job.divisor, job.epsilon, job.scale));
        factors = {Address(own_factors.data()), 1};
      }
      apply<Element>(job, chunk, means, factors);
    }
  });
}

}  // namespace

void normalize_chunks(const NormalizeJob& job, i64 first, i64 last) {
  with_type(job.slabs.type, [&](auto element) {
    using Element = std::conditional_t<std::is_same_v<decltype(element), bool>, u8, decltype(element)>;
    normalize_typed<Element>(job, first, last);
  });
}

STOKER_TABLE(NORMALIZE_JOB, NormalizeJob, slabs, output, means, factors, divisor, epsilon, scale, shift, output_type);

STOKER_BINDINGS(module) {
  module.def(
      "normalize", [](Span<NormalizeJob> jobs) { return for_each_chunk(jobs, normalize_chunks); },
      nb::keep_alive<0, 1>());
}

}  // namespace stoker
