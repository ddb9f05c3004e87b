// Turns the boxes that erase is given into jobs, for either device.
#include <nanobind/stl/vector.h>

#include "_operators/tensor/erase.h"
#include "bindings/grid.h"
#include "bindings/kernel.h"

namespace stoker {
namespace {

// Works in float32, as DALI does, and leaves in each `corner` an offset in elements. Gives the first sample that has a
// box with a NaN, or -1.
i64 cut_boxes(nb::handle job_table, nb::handle first_table, nb::handle shape_table, const std::vector<i32>& axes,
              nb::handle anchor_table, nb::handle size_table, bool scales_anchors, bool scales_sizes, bool is_centred) {
  const Span<EraseJob> jobs = table<EraseJob>(job_table);
  const Grid<i64> shapes(shape_table);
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
void aim_boxes(nb::handle job_table, nb::handle first_table, nb::handle address_table, nb::handle shape_table, i32 unit,
               Address values, i64 value_pitch, i32 channel_axis) {
  const Span<EraseJob> jobs = table<EraseJob>(job_table);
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

STOKER_BINDINGS(module) {
  module.def("cut_boxes", cut_boxes);
  module.def("aim_boxes", aim_boxes);
}

}  // namespace stoker
