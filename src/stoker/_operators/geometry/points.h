// Small linear algebra: inverting transforms, and applying them to points.
#pragma once
#include "_data/convert.h"

namespace stoker {

// Float matrices of 2x3 or 3x4, which are affine, or 3x3. A singular one gives values that are not finite.
struct InverseJob {
  i64 count;  // 1
  Address source, output;
  i32 rows, columns;
};

STOKER_SHARED void compute_element(const InverseJob& job, i64) {
  const float* given = at<const float>(job.source);
  float* out = at<float>(job.output);
  auto entry = [&](i32 row, i32 column) {
    row %= 3, column %= 3;
    return row < job.rows && column < job.rows ? double(given[row * job.columns + column]) : double(row == column);
  };
  auto cofactor = [&](i32 row, i32 column) {
    return entry(row + 1, column + 1) * entry(row + 2, column + 2) -
           entry(row + 1, column + 2) * entry(row + 2, column + 1);
  };
  double determinant = entry(0, 0) * cofactor(0, 0) + entry(0, 1) * cofactor(0, 1) + entry(0, 2) * cofactor(0, 2);
  for (i32 row = 0; row < job.rows; row++) {
    double shift = 0;
    for (i32 column = 0; column < job.rows; column++) {
      double value = cofactor(column, row) / determinant;
      out[row * job.columns + column] = float(value);
      shift -= value * given[(column + 1) * job.columns - 1];
    }
    if (job.columns > job.rows) out[row * job.columns + job.rows] = float(shift);
  }
}

struct PointsJob {
  i64 count;  // points
  Address source, output;
  Address matrix;  // floats: `rows` rows of `columns` factors and an offset
  i32 rows, columns;
  i32 source_type, output_type;
};

// A factor of zero leaves its coordinate out, so that a NaN which marks one as missing does not spread to the others.
template <class Coordinate>
STOKER_SHARED float transform_point(const float* row, i32 columns, Coordinate coordinate) {
  float sum = 0;
  for (i32 column = 0; column < columns; column++) {
    float term = row[column] * coordinate(column);
    sum += row[column] == 0 ? 0 : term;
  }
  return sum + row[columns];
}

STOKER_SHARED void compute_element(const PointsJob& job, i64 index) {
  auto coordinate = [&](i32 column) { return load_float(job.source, job.source_type, index * job.columns + column); };
  for (i32 row = 0; row < job.rows; row++) {
    const float* factors = at<const float>(job.matrix) + i64(row) * (job.columns + 1);
    store(job.output, job.output_type, index * job.rows + row, transform_point(factors, job.columns, coordinate));
  }
}

}  // namespace stoker
