#include "_operators/tensor/one_hot.h"

#include "bindings/kernel.h"
#include "rows.h"

namespace stoker {

i64 indivisible_elements(const OneHotJob& job) { return job.classes * job.inner; }

void compute_range(const OneHotJob& shared, i64 begin, i64 end) {
  const OneHotJob job = shared;
  const i64 slab = job.classes * job.inner, piece = ceil_div<i64>(4096, slab) * slab;
  with_unit(job.unit, [&](auto unit) {
    using Unit = decltype(unit);
    const Unit on = Unit(job.on), off = Unit(job.off);
    with_type(job.source_type, [&](auto element) {
      const auto* from = at<const decltype(element)>(job.source) + begin / job.classes;
      for (i64 first = begin; first < end; first += piece) {
        const i64 size = lesser(piece, end - first);
        Unit* to = at<Unit>(job.output) + first;
        repeat_bytes(to, size * sizeof(Unit), &off, sizeof(Unit));
        for (const Unit* last = to + size; to < last; to += slab) {
          for (i64 i = 0; i < job.inner; i++) {
            const i64 found = class_of(*from++, job.classes);
            if (found >= 0) to[found * job.inner + i] = on;
          }
        }
      }
    });
  });
}

STOKER_TABLE(ONE_HOT_JOB, OneHotJob, count, source, output, classes, inner, on, off, unit, source_type);

STOKER_BINDINGS(module) { bind_elements<OneHotJob>(module, "one_hot"); }

}  // namespace stoker
