// Element types and the one definition of converting between them: round half away from zero, then saturate.
#pragma once
#include "_device/portable.h"

namespace stoker {

struct Half {
  u16 bits;
};
struct BFloat {
  u16 bits;
};

// The numbers of types.DALIDataType.
enum Type : i32 { kU8, kU16, kU32, kU64, kI8, kI16, kI32, kI64, kF16, kF32, kF64, kBool, kBF16 = 28 };

// Calls `visit` with a value of the C++ type that `type` names.
template <class Visit>
STOKER_SHARED void with_type(i32 type, Visit visit) {
  switch (type) {
    case kU8:
      return visit(u8{});
    case kU16:
      return visit(u16{});
    case kU32:
      return visit(u32{});
    case kU64:
      return visit(u64{});
    case kI8:
      return visit(i8{});
    case kI16:
      return visit(i16{});
    case kI32:
      return visit(i32{});
    case kI64:
      return visit(i64{});
    case kF16:
      return visit(Half{});
    case kF32:
      return visit(float{});
    case kF64:
      return visit(double{});
    case kBool:
      return visit(bool{});
    case kBF16:
      return visit(BFloat{});
  }
}

STOKER_SHARED i32 type_size(i32 type) {
  i32 size = 0;
  with_type(type, [&](auto value) { size = sizeof value; });
  return size;
}

STOKER_SHARED Half to_half(float value) {
#ifdef __CUDACC__
  u16 bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return {bits};
#else
  u32 bits = bit_cast<u32>(value), sign = bits >> 16 & 0x8000, size = bits & 0x7fffffff;
  if (size > 0x7f800000) return {u16(sign | 0x7e00)};
  if (size >= 0x477ff000) return {u16(sign | 0x7c00)};
  // Adding a half lets the hardware round a subnormal result into the low bits.
  if (size < 0x38800000) return {u16(sign | (bit_cast<u32>(bit_cast<float>(size) + 0.5f) & 0x7ff))};
  return {u16(sign | (size - 0x38000000 + 0xfff + (size >> 13 & 1)) >> 13)};
#endif
}

STOKER_SHARED BFloat to_bfloat(float value) {
  u32 bits = bit_cast<u32>(value);
  return {u16(value != value ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
}

// `widen` gives the value in a type that C++ can compute with.
template <class T>
STOKER_SHARED T widen(T value) {
  return value;
}
STOKER_SHARED u8 widen(bool value) { return value; }
STOKER_SHARED float widen(BFloat value) { return bit_cast<float>(u32(value.bits) << 16); }
STOKER_SHARED float widen(Half value) {
  u32 sign = u32(value.bits & 0x8000) << 16, size = u32(value.bits & 0x7fff) << 13;
  u32 scaled = size >= 0x0f800000 ? size | 0x7f800000 : bit_cast<u32>(bit_cast<float>(size) * 0x1p112f);
  return bit_cast<float>(sign | scaled);
}

template <class Int>
struct Narrow {
  static constexpr bool kSigned = Int(-1) < Int(1);
  static constexpr u64 kMax = ~0ull >> (64 - 8 * sizeof(Int) + kSigned);
  static constexpr i64 kMin = kSigned ? -i64(kMax) - 1 : 0;

  template <class Real>
  static STOKER_SHARED Int from_real(Real value) {
    if (value >= Real(kMax)) return Int(kMax);
    if (!(value > Real(kMin))) return value == value ? Int(kMin) : Int(0);
    Int whole = Int(value);
    Real rest = value - Real(whole);
    return Int(whole + (rest >= Real(0.5)) - (rest <= Real(-0.5)));
  }
  static STOKER_SHARED Int from(float value) { return from_real(value); }
  static STOKER_SHARED Int from(double value) { return from_real(value); }
  template <class From>
  static STOKER_SHARED Int from(From value) {
    return value > 0 ? Int(lesser(u64(value), u64(kMax))) : Int(greater(i64(value), i64(kMin)));
  }
};

#define STOKER_NARROW(To, expression)          \
  template <>                                  \
  struct Narrow<To> {                          \
    template <class From>                      \
    static STOKER_SHARED To from(From value) { \
      return expression;                       \
    }                                          \
  }
STOKER_NARROW(float, float(value));
STOKER_NARROW(double, double(value));
STOKER_NARROW(bool, !(double(value) > -0.5 && double(value) < 0.5));
STOKER_NARROW(Half, to_half(float(value)));
STOKER_NARROW(BFloat, to_bfloat(float(value)));
#undef STOKER_NARROW

template <class To, class From>
STOKER_SHARED To convert(From value) {
  return Narrow<To>::from(widen(value));
}

STOKER_SHARED float load_float(Address base, i32 type, i64 index) {
  float result = 0;
  with_type(type, [&](auto tag) { result = convert<float>(at<const decltype(tag)>(base)[index]); });
  return result;
}

template <class From>
STOKER_SHARED void store(Address base, i32 type, i64 index, From value) {
  with_type(type, [&](auto tag) { at<decltype(tag)>(base)[index] = convert<decltype(tag)>(value); });
}

STOKER_SHARED float normalize(float value, float mean, float scale, float shift) {
  return (value - mean) * scale + shift;
}

}  // namespace stoker
