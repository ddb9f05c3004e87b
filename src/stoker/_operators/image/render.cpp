#include "_operators/image/render_rows.h"
#include "_operators/image/render_steps.h"
#include "instruction_set.h"
#include "reverse.h"
#include "scratch.h"

namespace stoker {
namespace {

const RowStages& row_stages() {
#ifdef STOKER_HAS_AVX2
  if (instruction_set >= kAvx2) return kAvx2Rows;
#endif
  return kPortableRows;
}

bool only_crops(const Axis& axis) { return axis.filter == kNearest && axis.scale == 1 && axis.origin == 0; }

ColumnTable column_table(const RenderJob& job, i32 first_column, i16* one_pixel) {
  thread_local Scratch start_memory, weight_memory;
  const Taps taps(job.x);
  const i32 pairs = ceil_div(taps.count(), 2), groups = ceil_div(job.x.count, 8);
  const size_t weight_count = size_t(groups) * pairs * 16;
  i32* starts = start_memory.reserve<i32>(8 * groups);
  i16* weights = weight_memory.reserve<i16>(weight_count);
  memset(weights, 0, weight_count * sizeof(i16));
  for (i32 x = 0; x < job.x.count; x++) {
    starts[x] = (taps.fixed_weights(x, one_pixel, 1) - first_column) * job.channels;
    i16* mine = weights + (size_t(x / 8) * pairs * 8 + x % 8) * 2;
    for (i32 tap = 0; tap < taps.count(); tap++) mine[tap / 2 * 16 + tap % 2] = one_pixel[tap];
  }
  for (i32 x = job.x.count; x < 8 * groups; x++) starts[x] = 0;
  return {starts, weights, pairs, groups};
}

}  // namespace

void render(const RenderJob& job) {
  if (!job.y.count || !job.x.count) return;
  thread_local Scratch pixel_memory, blend_memory, weight_memory;
  const RowStages& stages = row_stages();
  const Taps rows(job.y), columns(job.x);
  const i32 bytes = (columns.end() - columns.begin()) * job.channels;
  const u8* corner = at<const u8>(job.source) + (columns.begin() - job.left) * job.channels;
  u32* pixels = pixel_memory.reserve<u32>(job.x.count + 8);

  if (only_crops(job.y) && only_crops(job.x)) {
    const bool copies = (!job.planar || job.channels == 1) && keeps_values(job);
    for (i32 y = 0; y < job.y.count; y++) {
      const u8* row = corner + (rows.start(y) - job.top) * job.pitch;
      if (copies && job.x.step < 0) {
        reverse_pixels(job.output + i64(y) * bytes, Address(row), job.y.step * job.pitch, job.x.count, job.channels,
                       kU8);
      } else if (copies) {
        memcpy(at<u8>(job.output) + i64(y) * bytes, row, bytes);
      } else {
        stages.unpack(row, job.x.count, job.channels, job.x.step < 0, pixels);
        stages.store(pixels, job, y);
      }
    }
    return;
  }
  i16* weights = weight_memory.reserve<i16>(greater(rows.count(), columns.count()));
  i16* blended = blend_memory.reserve<i16>(bytes + 16);
  memset(blended + bytes, 0, 16 * sizeof(i16));
  const ColumnTable table = column_table(job, columns.begin(), weights);
  for (i32 y = 0; y < job.y.count; y++) {
    const i32 top = rows.fixed_weights(y, weights, 1) - job.top;
    stages.blend_rows(corner + top * job.pitch, job.pitch, weights, rows.count(), bytes, blended);
    stages.blend_columns(blended, table, job.channels, pixels);
    stages.store(pixels, job, y);
  }
}

Region source_region(const RenderJob& job) {
  if (!job.y.count || !job.x.count) return {};
  const Taps rows(job.y), columns(job.x);
  return {rows.begin(), columns.begin(), rows.end() - rows.begin(), columns.end() - columns.begin()};
}

}  // namespace stoker
