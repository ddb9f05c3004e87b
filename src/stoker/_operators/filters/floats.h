// Converting runs of elements to and from float32, with the results of `convert`.
#pragma once
#include "_data/convert.h"

namespace stoker::filters {

void read_floats(Address base, i32 type, i64 first, i64 count, float* to);
void write_floats(const float* from, Address base, i32 type, i64 first, i64 count);

}  // namespace stoker::filters
