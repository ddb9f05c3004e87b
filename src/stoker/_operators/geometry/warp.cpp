#include "_operators/geometry/warp_cpu.h"
#include "bindings/kernel.h"
#include "instruction_set.h"

namespace stoker {
namespace {

// Calls `visit` with a value of the source's type and one of the output's. The list is WARP_TYPES in warping.py.
template <class Visit>
void with_warp_types(const WarpJob& job, Visit visit) {
  auto from = [&](auto source) { job.output_type == kF32 ? visit(source, float{}) : visit(source, source); };
  if (job.source.type == kU8) return from(u8{});
  if (job.source.type == kU16) return from(u16{});
  if (job.source.type == kI16) return from(i16{});
  if (job.source.type == kI32) return from(i32{});
  visit(float{}, float{});
}

// A run goes on from one row to the next, so that narrow images fill the vectors too.
template <i32 kMapping>
void map_run(const WarpJob& shared, i64 begin, PointRun& run) {
  const WarpJob job = shared;  // local copies cannot alias the run
  float matrix[12];
  memcpy(matrix, matrix_of(job), sizeof(float) * (kMapping == kMapVolume ? 12 : kMapping == kMapPerspective ? 9 : 6));
  i32 row = begin / job.width, left = begin % job.width;
  for (i32 done = 0; done < run.count; row++, left = 0) {
    i32 length = lesser(job.width - left, run.count - done), y = row % job.height, z = row / job.height;
    float* __restrict xs = run.x + done, * __restrict ys = run.y + done, * __restrict zs = run.z + done;
#pragma GCC ivdep
    for (i32 i = 0; i < length; i++) {
      WarpPoint point = map_pixel<kMapping>(job, matrix, left + i, y, z);
      xs[i] = point.x, ys[i] = point.y;
      if (kMapping == kMapVolume) zs[i] = point.z;
    }
    done += length;
  }
}

template <class T, class Out>
void sample_run(const WarpJob& shared, const PointRun& run, Out* out) {
  i32 done = 0;
#ifdef STOKER_HAS_AVX2
  if (instruction_set >= kAvx2) done = sample_run_avx2(shared, run, out);
#endif
  vectorized([&] {
    const WarpJob job = shared;
    for (i64 i = done; i < run.count; i++) sample_point<T>(job, run[i], out + i * job.source.channels);
  });
}

}  // namespace

void compute_range(const WarpJob& job, i64 begin, i64 end) {
  PointRun run;
  memset(run.z, 0, sizeof run.z);
  for (; begin < end; begin += run.count) {
    run.count = lesser<i64>(end - begin, PointRun::kLength);
    with_mapping(job.mapping, [&](auto tag) { vectorized([&] { map_run<decltype(tag)::kValue>(job, begin, run); }); });
    with_warp_types(job, [&](auto source, auto output) {
      sample_run<decltype(source)>(job, run, at<decltype(output)>(job.output) + begin * job.source.channels);
    });
  }
}

STOKER_TABLE(SAMPLER, Sampler, data, width, height, depth, channels, type, filter, border, fill);
STOKER_TABLE(WARP_JOB, WarpJob, count, source, output, width, height, output_type, mapping, matrix, stored_matrix,
             centre, grid, reach, x_table, y_table, key, position);

STOKER_BINDINGS(module) { bind_elements<WarpJob>(module, "warp"); }

}  // namespace stoker
