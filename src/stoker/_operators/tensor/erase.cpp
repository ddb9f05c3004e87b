#include "_operators/tensor/erase.h"

#include <nanobind/stl/vector.h>

#include "bindings/kernel.h"
#include "engine/transfer.h"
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

// A sample's boxes start at `first_boxes`.
Step copy_and_erase(Array target_table, Array source_table, Span<i64> sizes, Span<EraseJob> boxes, Array first_table) {
  Span<Address> targets = table<Address>(target_table, sizes.size), sources = table<Address>(source_table, sizes.size);
  Span<i32> first_boxes = table<i32>(first_table, sizes.size + 1);
  return {[=](const StepContext& context) {
    constexpr i64 kTaskBytes = 1 << 18;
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

// Works in float32, as DALI does, and leaves in each `corner` an offset in elements. Gives the first sample that has a
// box with a NaN, or -1.
i64 cut_boxes(Span<EraseJob> jobs, Array first_table, Grid<i64> shapes, const std::vector<i32>& axes,
              Array anchor_table, Array size_table, bool scales_anchors, bool scales_sizes, bool is_centred) {
  const Span<i32> first_boxes = table<i32>(first_table, shapes.rows + 1);
  const float* anchors = table<float>(anchor_table, jobs.size * axes.size()).data;
  const float* sizes = table<float>(size_table, jobs.size * axes.size()).data;
  const i32 unused = kBoxAxes - shapes.columns;
  for (i64 sample = 0; sample < shapes.rows; sample++) {
    for (i32 box = first_boxes[sample]; box < first_boxes[sample + 1]; box++) {
      EraseJob& job = jobs[box];
      for (i64 axis = kBoxAxes - 1, stride = 1; axis >= 0; stride *= job.shape[axis--])
        job.shape[axis] = axis < unused ? 1 : shapes(sample, axis - unused),
        job.stride[axis] = axis < unused ? 0 : stride;
      for (i32 axis : axes) {
        i64& extent = job.shape[unused + axis];
        const float size = *sizes++ * (scales_sizes ? float(extent) : 1);
        const float anchor = *anchors++ * (scales_anchors ? float(extent) : 1) - (is_centred ? size / 2 : 0);
        const float end = anchor + size;
        if (end != end) return sample;
        const i64 start = i64(clamp<double>(anchor, 0, extent));
        extent = greater<i64>(i64(clamp<double>(end, 0, extent)) - start, 0);
        job.corner += start * job.stride[unused + axis];
      }
      job.count = 1;
      for (i64 extent : job.shape) job.count *= extent;
    }
  }
  return -1;
}

// A sample's values lie `value_pitch` bytes after the last one's. `channel_axis` is -1 if it has only one.
void aim_boxes(Span<EraseJob> jobs, Array first_table, Array address_table, Array shape_table, i32 unit, Address values,
               i64 value_pitch, i32 channel_axis) {
  const Grid<i64> shapes(shape_table), addresses(address_table, shapes.rows);
  const Span<i32> first_boxes = table<i32>(first_table, shapes.rows + 1);
  for (i64 sample = 0; sample < shapes.rows; sample++) {
    for (i32 box = first_boxes[sample]; box < first_boxes[sample + 1]; box++) {
      EraseJob& job = jobs[box];
      job.channel_axis = channel_axis < 0 ? -1 : kBoxAxes - shapes.columns + channel_axis;
      const bool varies = channel_axis >= 0 && job.count;
      const i64 channel = varies ? job.corner / job.stride[job.channel_axis] % shapes(sample, channel_axis) : 0;
      job.unit = unit, job.values = values + sample * value_pitch + channel * unit;
      job.corner = addresses(sample) + job.corner * unit;
    }
  }
}

}  // namespace

STOKER_TABLE(ERASE_JOB, EraseJob, count, corner, values, shape, stride, unit, channel_axis);

STOKER_BINDINGS(module) {
  module.def("copy_and_erase", copy_and_erase, nb::keep_alive<0, 1>(), nb::keep_alive<0, 2>(), nb::keep_alive<0, 3>(),
             nb::keep_alive<0, 4>(), nb::keep_alive<0, 5>());

  // Turns the boxes that erase is given into jobs, for either device.
  module.def("cut_boxes", cut_boxes);
  module.def("aim_boxes", aim_boxes);
}

}  // namespace stoker
