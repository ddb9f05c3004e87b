// What is known about a JPEG file, and what is wanted from it.
#pragma once
#include "_device/portable.h"

namespace stoker {

enum JpegRoute : i32 {
  kNotJpeg,     // or a JPEG that libjpeg does not take: left to the Python codecs
  kHostJpeg,    // libjpeg decodes it
  kDeviceJpeg,  // one Huffman-coded sequential scan, which our CUDA and AVX2 decoders take
};

enum PixelFormat : i32 { kRgb, kBgr, kGray };

struct JpegComponent {
  i32 across, down;      // blocks in an MCU
  i32 dc_slot, ac_slot;  // into JpegHeader::huffman_at
  i32 quant_at, quant_bytes;
};

// Positions are byte offsets into the file.
struct JpegHeader {
  i32 route, height, width, components, orientation;
  i32 scans;  // counted for files that may have several
  i32 has_end_marker, is_ycbcr, restart_interval;
  i32 scan_begin, scan_end;
  i32 huffman_at[4];  // two DC tables, then two AC tables; 0 if unused
  JpegComponent component[3];
};

struct Region {
  i32 top, left, height, width;
};

struct DecodeJob {
  Address file;  // null for a sample that something else has decoded
  Address output;
  i64 file_size, pitch;
  Region region;  // of the upright image
  i32 orientation, format;
  i32 allows_truncated;
  i32 failed, is_readable_in_part;  // the second, if `allows_truncated` would have given pixels
  char cause[100];
};

// EXIF orientations 5 to 8 swap the axes; the flips then apply to the stored axes.
STOKER_SHARED bool swaps_axes(i32 orientation) { return orientation > 4; }
STOKER_SHARED bool flips_stored_x(i32 orientation) { return 0b110001100 >> orientation & 1; }
STOKER_SHARED bool flips_stored_y(i32 orientation) { return 0b011011000 >> orientation & 1; }

STOKER_SHARED Region stored_region(Region upright, i32 orientation, i32 height, i32 width) {
  Region region = swaps_axes(orientation) ? Region{upright.left, upright.top, upright.width, upright.height} : upright;
  if (flips_stored_y(orientation)) region.top = height - region.top - region.height;
  if (flips_stored_x(orientation)) region.left = width - region.left - region.width;
  return region;
}

// The byte offset, in the upright output, of pixel (y, x) of a stored region.
STOKER_SHARED i64 upright_offset(i32 y, i32 x, const Region& stored, i32 orientation, i64 pitch, i32 channels) {
  if (flips_stored_y(orientation)) y = stored.height - 1 - y;
  if (flips_stored_x(orientation)) x = stored.width - 1 - x;
  return swaps_axes(orientation) ? x * pitch + y * channels : y * pitch + x * channels;
}

}  // namespace stoker
