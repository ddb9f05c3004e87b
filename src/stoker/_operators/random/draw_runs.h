// The CPU's loop for draw.h.
#pragma once
#include "_operators/random/draw.h"

namespace stoker {

// Gives the same bits as `compute_element`.
void compute_range(const DrawJob& job, i64 begin, i64 end);

}  // namespace stoker
