// The CPU loop for colour space conversion.
#pragma once
#include "engine/elements.h"

namespace stoker {

void compute_range(const ColorJob& job, i64 begin, i64 end);

}  // namespace stoker
