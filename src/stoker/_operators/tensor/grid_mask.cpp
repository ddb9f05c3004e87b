#include "_operators/tensor/grid_mask.h"

#include "bindings/kernel.h"
#include "instruction_set.h"

namespace stoker {

i64 indivisible_elements(const GridMaskJob& job) { return job.width; }

void compute_range(const GridMaskJob& shared, i64 begin, i64 end) {
  constexpr i32 kPiece = 1024;
  vectorized([&] {
    const GridMaskJob job = shared;
    const i64 bytes = job.unit * job.units;
    u8 masked[kPiece];
    for (i64 row = begin / job.width; row < end / job.width; row++) {
      const float y = float(row % job.height);
      for (i64 left = 0; left < job.width; left += kPiece) {
        const i32 size = i32(lesser<i64>(kPiece, job.width - left));
        for (i32 i = 0; i < size; i++) masked[i] = is_masked(job, float(i32(left) + i), y);
        u8* to = at<u8>(job.output) + (row * job.width + left) * bytes;
        memcpy(to, at<const u8>(job.source) + (row * job.width + left) * bytes, size * bytes);
        const auto find = [&](i32 from, i32 value) {
          const void* found = memchr(masked + from, value, size - from);
          return found ? i32(static_cast<const u8*>(found) - masked) : size;
        };
        for (i32 start = find(0, 1), stop; start < size; start = find(stop, 1)) {
          stop = find(start, 0);
          memset(to + start * bytes, 0, (stop - start) * bytes);
        }
      }
    }
  });
}

STOKER_TABLE(GRID_MASK_JOB, GridMaskJob, count, source, output, height, width, unit, units, cosine, sine, shift_x,
             shift_y, ratio);

STOKER_BINDINGS(module) { bind_elements<GridMaskJob>(module, "grid_mask"); }

}  // namespace stoker
