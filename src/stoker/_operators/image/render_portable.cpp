#include "_operators/image/render_rows.h"

namespace stoker {
namespace {

void blend_rows(const u8* rows, i64 pitch, const i16* weights, i32 taps, i32 bytes, i16* blended) {
  constexpr i32 kPiece = 256;
  for (i32 done = 0; done < bytes; done += kPiece) {
    i32 sums[kPiece] = {}, size = lesser(kPiece, bytes - done);
    for (i32 tap = 0; tap < taps; tap++) {
      for (i32 i = 0; i < size; i++) sums[i] += weights[tap] * i16(rows[tap * pitch + done + i]);
    }
    for (i32 i = 0; i < size; i++) blended[done + i] = round_blend(sums[i]);
  }
}

void blend_columns(const i16* blended, const ColumnTable& table, i32 channels, u32* pixels) {
  for (i32 x = 0; x < 8 * table.groups; x++) {
    const i16* values = blended + table.starts[x];
    const i16* weights = table.weights + (i64(x / 8) * table.pairs * 8 + x % 8) * 2;
    i32 sums[4] = {};
    for (i32 pair = 0; pair < table.pairs; pair++, weights += 16, values += 2 * channels) {
      for (i32 c = 0; c < 4; c++) sums[c] += weights[0] * values[c] + weights[1] * values[channels + c];
    }
    pixels[x] = 0;
    for (i32 c = 0; c < 4; c++) pixels[x] |= u32(round_pixel(sums[c])) << 8 * c;
  }
}

void unpack(const u8* row, i32 count, i32 channels, bool mirrored, u32* pixels) {
  for (i32 x = 0; x < count; x++) {
    u32 pixel = 0;
    for (i32 c = 0; c < channels; c++) pixel |= u32(row[x * channels + c]) << 8 * c;
    pixels[mirrored ? count - 1 - x : x] = pixel;
  }
}

void store_row(const u32* pixels, const RenderJob& shared, i32 y) {
  const RenderJob job = shared;  // a local copy cannot alias the output
  with_render_type(job.output_type, [&](auto tag) {
    for (i32 c = 0; c < job.output_channels; c++) {
      for (i32 x = 0; x < job.x.count; x++) store_channel<decltype(tag)>(job, y, x, c, pixels[x] >> 8 * c & 255);
    }
  });
}

}  // namespace

const RowStages kPortableRows = {blend_rows, blend_columns, unpack, store_row};

}  // namespace stoker
