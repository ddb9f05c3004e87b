#pragma once
#include "span.h"

namespace stoker {

u32 crc32c(const u8* data, i64 size);

}  // namespace stoker
