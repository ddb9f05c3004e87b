#pragma once
#include "_operators/image/jpeg/jobs.h"

namespace stoker {

// Reads the markers before the first scan, and checks for the end marker. Safe on any bytes.
// Whatever is at all unusual is routed to libjpeg, so that the CUDA decoder never accepts what libjpeg would refuse.
JpegHeader parse_jpeg_header(const u8* file, i64 size);

// The orientation tag of a TIFF-structured EXIF block, or 1.
i32 exif_orientation(const u8* block, i64 size);

}  // namespace stoker
