// Reorders axes a tile at a time, so that both the reads and the writes of a tile stay in the cache.
#pragma once
#include "_operators/tensor/place.h"

namespace stoker {

constexpr i32 kOuterAxes = 6;
constexpr i64 kTileArea = 2048;  // ELEMENTS_PER_TILE in kernels.py

// Rows run along the source's last axis and columns along the output's. Strides are in cells: the bytes that move as
// one.
struct TransposeJob {
  i64 count;  // kTileArea for each tile
  Address source, output;
  i64 rows, columns, tile_rows, tile_columns;
  i64 column_stride, row_stride;  // in the source, and in the output
  i64 shape[kOuterAxes], source_stride[kOuterAxes], output_stride[kOuterAxes];
  i64 unit, units;  // a cell is `units` of `unit` bytes
  i64 outer_axes;
};

struct Tile {
  i64 source, output;
  i32 rows, columns;

  STOKER_SHARED Tile(const TransposeJob& job, i64 number) {
    const i64 across = ceil_div(job.columns, job.tile_columns), down = ceil_div(job.rows, job.tile_rows);
    const i64 column = number % across * job.tile_columns, row = number / across % down * job.tile_rows;
    source = column * job.column_stride + row, output = row * job.row_stride + column;
    rows = i32(lesser(job.tile_rows, job.rows - row)), columns = i32(lesser(job.tile_columns, job.columns - column));
    i64 rest = number / across / down;
    for (i64 axis = job.outer_axes - 1; axis >= 0; axis--) {
      const i64 place = rest % job.shape[axis];
      source += place * job.source_stride[axis], output += place * job.output_stride[axis];
      rest /= job.shape[axis];
    }
  }
};

}  // namespace stoker
