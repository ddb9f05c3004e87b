#include "_operators/arrays/lz4.h"

#include "bindings/kernel.h"

namespace stoker {
namespace {

// Most runs are short, and moving whole vectors past their end is quicker than stopping on the byte.
struct VectorMover {
  static constexpr i64 kVector = 16;

  void copy(u8* to, const u8* from, i64 count, i64 room) const {
    if (count <= kVector && room >= kVector) {
      memcpy(to, from, kVector);
    } else if (count) {
      memcpy(to, from, count);
    }
  }

  void repeat(u8* to, i64 distance, i64 count, i64 room) const {
    const u8* pattern = to - distance;
    if (distance >= kVector && room >= count + kVector) {
      for (i64 i = 0; i < count; i += kVector) memcpy(to + i, pattern + i, kVector);
    } else if (count <= kVector) {
      for (i64 i = 0; i < count; i++) to[i] = pattern[i];
    } else {
      for (i64 done = 0, size; done < count; done += size) {  // the pattern doubles each time
        size = lesser(distance + done, count - done);
        memcpy(to + done, pattern, size);
      }
    }
  }
};

Step inflate(Span<InflateJob> jobs) {
  return {[=](const StepContext& context) {
    context.parallel_for(jobs.size, 1 + jobs.size / 1024,
                         [&](i64 i) { *at<i32>(jobs[i].status) = inflate_block(jobs[i], VectorMover()); });
  }};
}

}  // namespace

STOKER_TABLE(INFLATE_JOB, InflateJob, source, target, source_size, target_size, status);

STOKER_BINDINGS(module) { module.def("inflate", inflate, nb::keep_alive<0, 1>()); }

}  // namespace stoker
