// Many neighbouring draws at once, for the CPU's loops.
#pragma once
#include "_operators/random/philox.h"

namespace stoker {

// `philox` of the draws from `first` on.
void philox_run(u64 key, u64 position, u64 first, i64 count, RandomBits* bits);

}  // namespace stoker
