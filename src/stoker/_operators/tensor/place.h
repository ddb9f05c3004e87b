// Copies a contiguous sample into rows that lie apart: its share of a concatenation.
#pragma once
#include "_device/portable.h"

namespace stoker {

// Sizes are in units of `unit` bytes: 1, 2, 4 or 8.
struct PlaceJob {
  i64 count;
  Address source, output;
  i64 row, pitch;
  i64 unit;
};

template <class Visit>
STOKER_SHARED void with_unit(i64 bytes, Visit visit) {
  bytes == 1 ? visit(u8{}) : bytes == 2 ? visit(u16{}) : bytes == 4 ? visit(u32{}) : visit(u64{});
}

STOKER_SHARED void compute_element(const PlaceJob& job, i64 index) {
  i64 row = job.count >> 32 ? index / job.row : u32(index) / u32(job.row);
  with_unit(job.unit, [&](auto tag) {
    at<decltype(tag)>(job.output)[index + row * (job.pitch - job.row)] = at<const decltype(tag)>(job.source)[index];
  });
}

}  // namespace stoker
