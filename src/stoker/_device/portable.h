// What code needs to compile both as C++ in the extension and as CUDA under NVRTC, which has no standard library.
// Both are built without floating-point contraction, so the same expression gives the same bits.
#pragma once

#ifdef __CUDACC__
#define STOKER_SHARED __device__ __forceinline__
#define STOKER_UNROLL _Pragma("unroll")
#else
#include <math.h>
#include <string.h>
#define STOKER_SHARED inline
#define STOKER_UNROLL
#endif

namespace stoker {

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;

// Job tables are filled from NumPy, so they hold pointers as integers.
using Address = u64;

template <class T>
STOKER_SHARED T* at(Address address) {
  return reinterpret_cast<T*>(address);
}

template <class T>
STOKER_SHARED T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
STOKER_SHARED T greater(T a, T b) {
  return a < b ? b : a;
}

template <class T>
STOKER_SHARED T clamp(T value, T low, T high) {
  return lesser(greater(value, low), high);
}

template <class T>
STOKER_SHARED T ceil_div(T a, T b) {
  return (a + b - 1) / b;
}

template <class To, class From>
STOKER_SHARED To bit_cast(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

}  // namespace stoker
