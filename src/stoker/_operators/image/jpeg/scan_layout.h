#pragma once
#include "_operators/image/jpeg/layout.h"

namespace stoker {

// For a header routed to kDeviceJpeg. The planes have no memory yet.
ScanLayout lay_out_scan(const JpegHeader& header, Region stored, i32 format);

}  // namespace stoker
