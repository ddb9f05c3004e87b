#include "_operators/tensor/place.h"

#include "bindings/kernel.h"

namespace stoker {

void compute_range(const PlaceJob& shared, i64 begin, i64 end) {
  const PlaceJob job = shared;  // a local copy cannot alias the output
  with_unit(job.unit, [&](auto tag) {
    using T = decltype(tag);
    const T* source = at<const T>(job.source);
    T* row = at<T>(job.output) + begin / job.row * job.pitch;
    if (job.row == 1) {
      for (i64 i = begin; i < end; i++, row += job.pitch) *row = source[i];
      return;
    }
    for (i64 column = begin % job.row; begin < end; row += job.pitch, column = 0) {
      i64 size = lesser(job.row - column, end - begin);
      if (size == 3) {  // a pixel
        memcpy(row + column, source + begin, 3 * sizeof(T));
      } else {
        memcpy(row + column, source + begin, size * sizeof(T));
      }
      begin += size;
    }
  });
}

STOKER_TABLE(PLACE_JOB, PlaceJob, count, source, output, row, pitch, unit);

STOKER_BINDINGS(module) { bind_elements<PlaceJob>(module, "place"); }

}  // namespace stoker
