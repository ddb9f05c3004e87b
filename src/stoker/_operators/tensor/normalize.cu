#include "_operators/tensor/columns.cuh"
#include "_operators/tensor/floats.cuh"

using namespace stoker;

// With the means and factors known, elements are taken in the order in which they lie.
STOKER_SHARED void compute_job(const NormalizeJob& job, Team<i64> team) {
  const i64 inner = job.slabs.inner, slab = job.slabs.length * inner;
  for_each_pack<4>(team, job.slabs.outer * slab, job.output, type_size(job.output_type), [&](auto width, i64 first) {
    const auto values = load_floats(width, job.slabs.source, job.slabs.type, first);
    const i64 outer = job.slabs.outer == 1 ? 0 : divide(first, slab);
    i64 first_column = outer * inner, slab_end = (outer + 1) * slab, x = first - divide(first, inner) * inner;
    const auto normalized = [&](i32 i) {
      if (x == inner) x = 0;
      if (first + i == slab_end) first_column += inner, slab_end += slab;
      const i64 column = first_column + x++;
      return normalize(values[i], value_of(job.means, column), value_of(job.factors, column), job.shift);
    };
    store_converted(job.output, job.output_type, first, pack_of(width, normalized));
  });
}

STOKER_TEAM_KERNEL(normalize_elements, 6, NormalizeJob)

STOKER_KERNEL(normalize_columns, 256, NormalizeJob) {
  __shared__ NormalizeJob job;
  const i32 tile = load_job(job, jobs, first_tile, job_count, blockIdx.x);
  const Slabs slabs = job.slabs;
  const Share share(slabs, tile);
  const Address output = job.output;
  const i32 output_type = job.output_type;
  const float shift = job.shift;
  float mean = share.read(job.means), factor = share.read(job.factors);
  with_type(slabs.type, [&](auto element) {
    using Element = decltype(element);
    using T = decltype(widen(element));
    if (!job.means.values) mean = float(reduce_share<Element, RealSum<T>>(slabs, share, 0) / slabs.length);
    if (!job.factors.values) {
      double squares = reduce_share<Element, Squares<T>>(slabs, share, mean);
      factor = float(inverse_deviation(squares, job.divisor, job.epsilon, job.scale));
    }
  });
  if (slabs.type == kF32 && output_type == kF32) {
    const float* __restrict__ from = at<const float>(slabs.source) + share.first;
    float* __restrict__ to = at<float>(output) + share.first;
    for (i64 row = 0; row < share.rows; row++)
      to[row * share.step] = normalize(from[row * share.step], mean, factor, shift);
    return;
  }
  for (i64 row = 0, index = share.first; row < share.rows; row++, index += share.step)
    store(output, output_type, index, normalize(load_float(slabs.source, slabs.type, index), mean, factor, shift));
}
