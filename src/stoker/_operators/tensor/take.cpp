#include "_operators/tensor/take.h"

#include "bindings/kernel.h"

namespace stoker {

// Large slices are split between tasks, and small ones are taken a whole row of them at a time.
i64 indivisible_elements(const TakeJob& job) { return job.inner < 4096 ? job.inner * job.length : job.inner; }

void compute_range(const TakeJob& job, i64 begin, i64 end) {
  const i64 bytes = job.inner * job.unit, first = begin / job.inner, last = end / job.inner;
  // Neighbours that stay neighbours are copied together.
  struct Run {
    i64 index, length;
  };
  std::vector<Run> runs;
  const i64 span = lesser(last - first, job.length);
  for (i64 slice = first; slice < first + span; slice++) {
    const i64 index = slice / job.length * job.extent + taken_index(job, slice % job.length);
    if (runs.empty() || runs.back().index + runs.back().length != index) runs.push_back({index, 0});
    runs.back().length++;
  }
  const u8* source = at<const u8>(job.source);
  for (i64 slice = first; slice < last; source += job.extent * bytes) {
    for (const Run& run : runs) {
      const i64 length = lesser(run.length, last - slice);
      if (length) memcpy(at<u8>(job.output) + slice * bytes, source + run.index * bytes, length * bytes);
      slice += length;
    }
  }
}

STOKER_TABLE(TAKE_JOB, TakeJob, count, source, output, indices, extent, length, inner, unit, anchor, border);

STOKER_BINDINGS(module) { bind_elements<TakeJob>(module, "take"); }

}  // namespace stoker
