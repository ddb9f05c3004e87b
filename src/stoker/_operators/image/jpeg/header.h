#pragma once
#include "_operators/image/jpeg/jobs.h"
#include "_operators/image/jpeg/layout.h"

namespace stoker {

// Reads the markers before the first scan, and checks for the end marker. Safe on any bytes.
// Whatever is at all unusual is routed to libjpeg, so that the CUDA decoder never accepts what libjpeg would refuse.
JpegHeader parse_jpeg_header(const u8* file, i64 size);

// The orientation tag of an EXIF block: 0 if it has none, and 1 if it is invalid.
i32 exif_orientation(const u8* block, i64 size);

// The orientation in an XMP packet, as an attribute or an element, or else 1.
i32 xmp_orientation(const u8* packet, i64 size);

// For a header routed to kDeviceJpeg. The planes have no memory yet.
ScanLayout lay_out_scan(const JpegHeader& header, Region stored, i32 format);

}  // namespace stoker
