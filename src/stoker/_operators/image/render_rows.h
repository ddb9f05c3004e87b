// The stages that turn source rows into one output row. Between them, pixels are words of four channel bytes.
// Every buffer but the source and the output has slack for whole vectors.
#pragma once
#include "_operators/image/render.h"

namespace stoker {

// For eight output pixels at a time: their starts, and then for each pair of taps their pairs of weights.
struct ColumnTable {
  const i32* starts;   // in blended values
  const i16* weights;  // [group][tap pair][pixel][2]
  i32 pairs, groups;
};

struct RowStages {
  void (*blend_rows)(const u8* rows, i64 pitch, const i16* weights, i32 taps, i32 bytes, i16* blended);
  void (*blend_columns)(const i16* blended, const ColumnTable& table, i32 channels, u32* pixels);
  void (*unpack)(const u8* row, i32 count, i32 channels, bool mirrored, u32* pixels);
  void (*store)(const u32* pixels, const RenderJob& job, i32 y);
};

// Whether the output is the resampled bytes as they are.
inline bool keeps_values(const RenderJob& job) {
  bool keeps = job.output_type == kU8 && job.output_channels == job.channels && job.shift == 0;
  for (i32 c = 0; c < job.channels; c++) keeps &= job.mean[c] == 0 && job.scale[c] == 1;
  return keeps;
}

extern const RowStages kPortableRows;
extern const RowStages kAvx2Rows;

}  // namespace stoker
