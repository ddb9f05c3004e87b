#include "_operators/tensor/erase.h"

#include "bindings/kernel.h"
#include "tensor/rows.h"

namespace stoker {

// The longest stretch of the box that is contiguous, and in which the values repeat evenly.
i64 indivisible_elements(const EraseJob& job) {
  i64 run = job.shape[kBoxAxes - 1];
  for (i32 axis = kBoxAxes - 2; axis >= 0 && axis != job.channel_axis && job.stride[axis] == run; axis--)
    run *= job.shape[axis];
  return run;
}

void compute_range(const EraseJob& job, i64 begin, i64 end) {
  const i64 run = indivisible_elements(job), period = job.channel_axis == kBoxAxes - 1 ? job.shape[kBoxAxes - 1] : 1;
  const u8* filled = nullptr;
  for (i64 index = begin, channel = -1; index < end; index += run) {
    const BoxPlace place(job, index);
    u8* to = at<u8>(job.corner) + place.offset * job.unit;
    const u8* values = at<const u8>(job.values) + place.channel * job.unit;
    // Boxes may overlap, but then they agree, so the first row can serve as the pattern for the rest.
    if (place.channel == channel) {
      memcpy(to, filled, run * job.unit);
    } else {
      repeat_bytes(to, run * job.unit, values, period * job.unit);
      filled = to, channel = place.channel;
    }
  }
}

STOKER_BINDINGS(module) {
  using T = EraseJob;
  Layout<T> layout;
  layout.FIELD(count).FIELD(corner).FIELD(values).FIELD(shape).FIELD(stride).FIELD(unit).FIELD(channel_axis);
  layout.publish(module, "ERASE_JOB");
  bind_elements<T>(module, "erase");
}

}  // namespace stoker
