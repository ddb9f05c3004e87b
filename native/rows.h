// Strided runs of elements whose types are known only at run time.
#pragma once
#include "_data/convert.h"

namespace stoker {

struct Row {
  Address address;
  i32 type;
  i64 stride;  // in elements

  Row from(i64 index) const { return {address + index * stride * type_size(type), type, stride}; }
};

inline Row float_row(const float* values, i64 stride = 1) { return {Address(values), kF32, stride}; }

void convert_row(Row to, Row from, i64 count);

// Fills `size` bytes, a whole number of periods, with a pattern that lies elsewhere.
void repeat_bytes(void* to, i64 size, const void* pattern, i64 period);

}  // namespace stoker
