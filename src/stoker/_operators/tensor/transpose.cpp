#include "_operators/tensor/transpose.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "bindings/kernel.h"
#include "instruction_set.h"

namespace stoker {
namespace {

template <i32 kBytes>
struct Cell {
  u8 bytes[kBytes];
};

// With a few channels known at compile time, these two loops become vector shuffles.
template <i32 kRows, class T>
void split_channels(T* __restrict to, const T* __restrict from, i64 columns, i64 row_stride) {
#pragma GCC ivdep
  for (i64 column = 0; column < columns; column++) {
    for (i32 row = 0; row < kRows; row++) to[row * row_stride + column] = from[column * kRows + row];
  }
}

template <i32 kColumns, class T>
void join_channels(T* __restrict to, const T* __restrict from, i64 rows, i64 column_stride) {
  for (i64 row = 0; row < rows; row++) {
    for (i32 column = 0; column < kColumns; column++) to[row * kColumns + column] = from[column * column_stride + row];
  }
}

#ifdef __SSE2__
// Four rows of four words. The compiler would fetch them one by one.
template <class T>
void move_square(T* to, i64 row_stride, const T* from, i64 column_stride) {
  __m128 lines[4];
  for (i32 i = 0; i < 4; i++) lines[i] = _mm_loadu_ps(reinterpret_cast<const float*>(from + i * column_stride));
  _MM_TRANSPOSE4_PS(lines[0], lines[1], lines[2], lines[3]);
  for (i32 i = 0; i < 4; i++) _mm_storeu_ps(reinterpret_cast<float*>(to + i * row_stride), lines[i]);
}
#endif

template <class T>
void move_cells(const TransposeJob& job, const Tile& tile) {
  const T* __restrict from = at<const T>(job.source) + tile.source;
  T* __restrict to = at<T>(job.output) + tile.output;
  const i64 rows = tile.rows, columns = tile.columns, column_stride = job.column_stride, row_stride = job.row_stride;
  if constexpr (std::is_integral_v<T>) {
    if (rows == column_stride) {
      if (rows == 2) return split_channels<2>(to, from, columns, row_stride);
      if (rows == 3) return split_channels<3>(to, from, columns, row_stride);
      if (rows == 4) return split_channels<4>(to, from, columns, row_stride);
    }
    if (columns == row_stride) {
      if (columns == 2) return join_channels<2>(to, from, rows, column_stride);
      if (columns == 3) return join_channels<3>(to, from, rows, column_stride);
      if (columns == 4) return join_channels<4>(to, from, rows, column_stride);
    }
  }
  i64 row = 0;
  // Four rows at a time read neighbouring cells, and write whole vectors.
  for (; row + 4 <= rows; row += 4) {
    i64 first = 0;
#ifdef __SSE2__
    if constexpr (sizeof(T) == sizeof(float)) {
      for (; first + 4 <= columns; first += 4)
        move_square(to + row * row_stride + first, row_stride, from + first * column_stride + row, column_stride);
    }
#endif
#pragma GCC ivdep
    for (i64 column = first; column < columns; column++) {
      for (i32 i = 0; i < 4; i++) to[(row + i) * row_stride + column] = from[column * column_stride + row + i];
    }
  }
  for (; row < rows; row++) {
    for (i64 column = 0; column < columns; column++) to[row * row_stride + column] = from[column * column_stride + row];
  }
}

void move_tile(const TransposeJob& job, const Tile& tile) {
  const i64 bytes = job.unit * job.units;
  if (job.units == 1) return with_unit(job.unit, [&](auto tag) { move_cells<decltype(tag)>(job, tile); });
  if (bytes == 3) return move_cells<Cell<3>>(job, tile);
  if (bytes == 6) return move_cells<Cell<6>>(job, tile);
  if (bytes == 12) return move_cells<Cell<12>>(job, tile);
  for (i64 row = 0; row < tile.rows; row++) {
    for (i64 column = 0; column < tile.columns; column++) {
      memcpy(at<u8>(job.output) + (tile.output + row * job.row_stride + column) * bytes,
             at<const u8>(job.source) + (tile.source + column * job.column_stride + row) * bytes, bytes);
    }
  }
}

}  // namespace

i64 indivisible_elements(const TransposeJob&) { return kTileArea; }

void compute_range(const TransposeJob& job, i64 begin, i64 end) {
  vectorized([&] {
    for (i64 number = begin / kTileArea; number < end / kTileArea; number++) move_tile(job, Tile(job, number));
  });
}

STOKER_TABLE(TRANSPOSE_JOB, TransposeJob, count, source, output, rows, columns, tile_rows, tile_columns, column_stride,
             row_stride, shape, source_stride, output_stride, unit, units, outer_axes);

STOKER_BINDINGS(module) { bind_elements<TransposeJob>(module, "transpose"); }

}  // namespace stoker
