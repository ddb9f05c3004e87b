#include "_operators/tensor/erase.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "bindings/kernel.h"
#include "rows.h"

namespace stoker {
namespace {

// The longest stretch of the box that is contiguous, and in which the values repeat evenly.
i64 contiguous_elements(const EraseJob& job) {
  i64 run = job.shape[kBoxAxes - 1];
  for (i32 axis = kBoxAxes - 2; axis >= 0 && axis != job.channel_axis && job.stride[axis] == run; axis--)
    run *= job.shape[axis];
  return run;
}

void fill_box(const EraseJob& job) {
  if (!job.count) return;
  const i64 run = contiguous_elements(job), period = job.channel_axis == kBoxAxes - 1 ? job.shape[kBoxAxes - 1] : 1;
  // The runs along the next axis out are found by stepping, which saves the divisions of a BoxPlace.
  i32 axis = kBoxAxes - 1;
  for (i64 inner = job.shape[axis--]; inner < run; axis--) inner *= job.shape[axis];
  const i64 steps = axis < 0 || axis == job.channel_axis ? 1 : job.shape[axis];
  const i64 bytes = run * job.unit, pitch = steps > 1 ? job.stride[axis] * job.unit : 0;
  for (i64 index = 0; index < job.count; index += run * steps) {
    const BoxPlace place(job, index);
    u8* first = at<u8>(job.corner) + place.offset * job.unit;
    repeat_bytes(first, bytes, at<const u8>(job.values) + place.channel * job.unit, period * job.unit);
    for (i64 step = 1; step < steps; step++) memcpy(first + step * pitch, first, bytes);
  }
}

// An ordinary copy first reads the lines that it will overwrite, which is a third of its traffic.
void copy_past_cache(u8* to, const u8* from, i64 bytes) {
  i64 done = 0;
#ifdef __SSE2__
  done = lesser<i64>(-Address(to) % 64, bytes);
  memcpy(to, from, done);
  for (; done + 16 <= bytes; done += 16)
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + done),
                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + done)));
  _mm_sfence();
#endif
  memcpy(to + done, from + done, bytes - done);
}

// A sample's boxes start at `first_boxes`.
Step copy_and_erase(Span<Address> targets, Span<Address> sources, Span<i64> sizes, Span<EraseJob> boxes,
                    Span<i32> first_boxes) {
  return {[=](const StepContext& context) {
    constexpr i64 kTaskBytes = 1 << 18, kLargestCached = 1 << 24;
    i64 total = 0;
    for (i64 size : sizes) total += size;
    context.parallel_for(sizes.size, greater<i64>(sizes.size * kTaskBytes / (total + 1), 1), [&](i64 i) {
      if (!sizes[i]) return;
      if (total > kLargestCached) {
        copy_past_cache(at<u8>(targets[i]), at<u8>(sources[i]), sizes[i]);
      } else {
        memcpy(at<u8>(targets[i]), at<u8>(sources[i]), sizes[i]);
      }
      for (i64 box = first_boxes[i]; box < first_boxes[i + 1]; box++) fill_box(boxes[box]);
    });
  }};
}

}  // namespace

STOKER_BINDINGS(module) {
  using T = EraseJob;
  Layout<T> layout;
  layout.FIELD(count).FIELD(corner).FIELD(values).FIELD(shape).FIELD(stride).FIELD(unit).FIELD(channel_axis);
  layout.publish(module, "ERASE_JOB");
  module.def(
      "copy_and_erase",
      [](nb::handle targets, nb::handle sources, nb::handle size_table, nb::handle boxes, nb::handle first_boxes) {
        Span<i64> sizes = table<i64>(size_table);
        return copy_and_erase(table<Address>(targets, sizes.size), table<Address>(sources, sizes.size), sizes,
                              table<T>(boxes), table<i32>(first_boxes, sizes.size + 1));
      },
      nb::keep_alive<0, 1>(), nb::keep_alive<0, 2>(), nb::keep_alive<0, 3>(), nb::keep_alive<0, 4>(),
      nb::keep_alive<0, 5>());
}

}  // namespace stoker
