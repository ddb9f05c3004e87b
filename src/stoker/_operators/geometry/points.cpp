#include "_operators/geometry/points.h"

#include "bindings/kernel.h"
#include "instruction_set.h"
#include "rows.h"

namespace stoker {
namespace {

constexpr i32 kFewCoordinates = 4, kPointsAtOnce = 512;

template <i32 kRows, i32 kColumns>
void transform_floats(const float* given, const float* points, float* out, i64 count) {
  vectorized([&] {
    // Local copies cannot alias the output.
    float matrix[kRows][kColumns + 1], *const to = out;
    const float* const from = points;
    const i64 length = count;
    memcpy(matrix, given, sizeof matrix);
#pragma GCC ivdep
    for (i64 i = 0; i < length; i++) {
      for (i32 row = 0; row < kRows; row++) {
        to[i * kRows + row] = transform_point(matrix[row], kColumns, [&](i32 k) { return from[i * kColumns + k]; });
      }
    }
  });
}

template <i32 kRows>
constexpr decltype(&transform_floats<1, 1>) kByColumns[] = {transform_floats<kRows, 1>, transform_floats<kRows, 2>,
                                                            transform_floats<kRows, 3>, transform_floats<kRows, 4>};
constexpr decltype(+kByColumns<1>) kTransforms[] = {kByColumns<1>, kByColumns<2>, kByColumns<3>, kByColumns<4>};

}  // namespace

void compute_range(const PointsJob& job, i64 begin, i64 end) {
  if (lesser(job.rows, job.columns) < 1 || greater(job.rows, job.columns) > kFewCoordinates) {
    for (i64 index = begin; index < end; index++) compute_element(job, index);
    return;
  }
  float widened[kFewCoordinates * kPointsAtOnce], results[kFewCoordinates * kPointsAtOnce];
  for (; begin < end; begin += kPointsAtOnce) {
    i64 count = lesser<i64>(end - begin, kPointsAtOnce);
    Row from = Row{job.source, job.source_type, 1}.from(begin * job.columns);
    Row to = Row{job.output, job.output_type, 1}.from(begin * job.rows);
    bool widens = job.source_type != kF32, narrows = job.output_type != kF32;
    if (widens) convert_row(float_row(widened, 1), from, count * job.columns);
    kTransforms[job.rows - 1][job.columns - 1](at<float>(job.matrix), widens ? widened : at<float>(from.address),
                                               narrows ? results : at<float>(to.address), count);
    if (narrows) convert_row(to, float_row(results, 1), count * job.rows);
  }
}

STOKER_TABLE(INVERSE_JOB, InverseJob, count, source, output, rows, columns);
STOKER_TABLE(POINTS_JOB, PointsJob, count, source, output, matrix, rows, columns, source_type, output_type);

STOKER_BINDINGS(module) {
  bind_elements<InverseJob>(module, "invert_matrices");
  bind_elements<PointsJob>(module, "transform_points");
}

}  // namespace stoker
