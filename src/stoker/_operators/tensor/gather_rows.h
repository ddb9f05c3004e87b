// The CPU's loop for gather.h.
#pragma once
#include "_operators/tensor/gather.h"

namespace stoker {

void compute_range(const GatherJob& job, i64 begin, i64 end);

}  // namespace stoker
