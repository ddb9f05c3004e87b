// Picks slices along the middle axis of an (outer, extent, inner) array: from a list, or a window that reaches outside.
#pragma once
#include "_operators/filters/stencil.h"
#include "_operators/tensor/place.h"

namespace stoker {

// `count` and `inner` are in units of `unit` bytes.
struct TakeJob {
  i64 count;
  Address source, output;
  Address indices;  // `length` of them, all inside; or null for the window at `anchor`
  i64 extent, length, inner, unit;
  i64 anchor;
  i32 border;
};

STOKER_SHARED i64 taken_index(const TakeJob& job, i64 place) {
  return job.indices ? at<const i64>(job.indices)[place] : filters::resolve(job.anchor + place, job.extent, job.border);
}

STOKER_SHARED void compute_element(const TakeJob& job, i64 index) {
  const i64 slice = index / job.inner, outer = slice / job.length;
  const i64 offset = (outer * job.extent + taken_index(job, slice - outer * job.length) - slice) * job.inner;
  with_unit(job.unit, [&](auto tag) {
    at<decltype(tag)>(job.output)[index] = at<const decltype(tag)>(job.source)[index + offset];
  });
}

}  // namespace stoker
