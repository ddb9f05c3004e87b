// Mirrors a row of pixels.
#pragma once
#include "_data/convert.h"

namespace stoker {

// `from` is the row's lowest address. Each pixel keeps the order of its channels. The row that will be wanted next
// is `pitch` bytes on.
void reverse_pixels(Address to, Address from, i64 pitch, i64 pixels, i64 channels, i32 type);

}  // namespace stoker
