// Fills a box inside a sample.
#pragma once
#include "_operators/tensor/place.h"

namespace stoker {

constexpr i32 kBoxAxes = 6;

// Axes are right-aligned: unused leading ones have extent 1. Sizes are in elements of `unit` bytes.
struct EraseJob {
  i64 count;
  Address corner;
  Address values;  // one for each of the box's places along `channel_axis`, or with -1 for that, one in all
  i64 shape[kBoxAxes], stride[kBoxAxes];
  i32 unit, channel_axis;
};

struct BoxPlace {
  i64 offset = 0, channel = 0;

  STOKER_SHARED BoxPlace(const EraseJob& job, i64 index) {
    for (i32 axis = kBoxAxes - 1; index > 0; axis--) {
      const i64 rest = index / job.shape[axis], place = index - rest * job.shape[axis];
      offset += place * job.stride[axis], index = rest;
      if (axis == job.channel_axis) channel = place;
    }
  }
};

STOKER_SHARED void compute_element(const EraseJob& job, i64 index) {
  const BoxPlace place(job, index);
  with_unit(job.unit, [&](auto tag) {
    at<decltype(tag)>(job.corner)[place.offset] = at<const decltype(tag)>(job.values)[place.channel];
  });
}

}  // namespace stoker
