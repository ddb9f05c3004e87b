#pragma once
#include "_device/portable.h"

namespace stoker {

// A table that Python owns.
template <class T>
struct Span {
  T* data = nullptr;
  i64 size = 0;

  T& operator[](i64 index) const { return data[index]; }
  T* begin() const { return data; }
  T* end() const { return data + size; }
};

}  // namespace stoker
