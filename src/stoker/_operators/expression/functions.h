// The element-wise functions. Each is defined for every input, so that no value can crash a process or a kernel.
#pragma once
#include "_data/convert.h"

// Python finds the numbers by these names.
// clang-format off
#define STOKER_LIBRARY_FUNCTIONS(X) \
  X(sqrt) X(cbrt) X(exp) X(log) X(log2) X(log10) X(floor) X(ceil) X(fabs) X(sin) X(cos) X(tan) X(asin) X(acos) X(atan) \
  X(sinh) X(cosh) X(tanh) X(asinh) X(acosh) X(atanh)
#define STOKER_OPCODES(X) \
  X(load) X(constant) X(convert) X(order) X(add) X(sub) X(mul) X(div) X(mod) X(pow) X(min) X(max) X(clamp) X(neg) X(abs) \
  X(eq) X(ne) X(lt) X(le) X(gt) X(ge) X(bit_and) X(bit_or) X(bit_xor) X(invert) X(lshift) X(rshift) X(rsqrt) X(atan2) \
  X(square) STOKER_LIBRARY_FUNCTIONS(X)
// clang-format on

namespace stoker {

#define STOKER_ENUMERATE(name) name,
enum class Opcode : u8 { STOKER_OPCODES(STOKER_ENUMERATE) };
#undef STOKER_ENUMERATE

template <class T>
constexpr bool kIsReal = false;
template <>
constexpr inline bool kIsReal<float> = true;
template <>
constexpr inline bool kIsReal<double> = true;

// Python converts the other types to these before it applies a function.
template <class T>
constexpr bool kIsInteger = !kIsReal<T>;
template <>
constexpr inline bool kIsInteger<Half> = false;
template <>
constexpr inline bool kIsInteger<BFloat> = false;
template <>
constexpr inline bool kIsInteger<bool> = false;

// The value in a type whose overflow is defined.
template <class T>
STOKER_SHARED auto wrapping(T value) {
  if constexpr (kIsReal<T>) {
    return value;
  } else if constexpr (sizeof(T) == 8) {
    return u64(value);
  } else {
    return u32(value);
  }
}

template <class T>
STOKER_SHARED T quotient(T a, T b) {
  if constexpr (kIsReal<T>) {
    return a / b;
  } else if constexpr (sizeof(T) <= 4) {
    // Exact at this width, and unlike integer division it has vector instructions.
    double exact = double(a) / double(b ? b : T(1));
    if constexpr (T(-1) < 0) return b == 0 ? T(0) : b == -1 ? T(-wrapping(a)) : T(i32(lesser(exact, 2147483647.0)));
    return b ? T(exact) : T(0);
  } else {
    return b == 0 ? T(0) : T(-1) < 0 && b == T(-1) ? T(-wrapping(a)) : T(a / b);
  }
}

template <class T>
STOKER_SHARED T modulo(T a, T b) {
  if constexpr (kIsReal<T>) {
    return fmod(a, b);
  } else {
    return b ? T(wrapping(a) - wrapping(quotient(a, b)) * wrapping(b)) : T(0);
  }
}

template <class T>
STOKER_SHARED T power(T base, T exponent) {
  if constexpr (kIsReal<T>) {
    return pow(base, exponent);
  } else {
    auto result = wrapping(T(exponent >= 0));
    for (auto square = wrapping(base); exponent > 0; exponent >>= 1, square *= square) {
      if (exponent & 1) result *= square;
    }
    return T(result);
  }
}

template <class T>
STOKER_SHARED T magnitude(T value) {
  if constexpr (kIsReal<T>) {
    return fabs(value);
  } else {
    return value < 0 ? T(-wrapping(value)) : value;
  }
}

template <class T>
STOKER_SHARED T shift_left(T value, T bits) {
  return wrapping(bits) < 8 * sizeof(T) ? T(wrapping(value) << bits) : T(0);
}

template <class T>
STOKER_SHARED T shift_right(T value, T bits) {
  return wrapping(bits) < 8 * sizeof(T) ? T(value >> bits) : T(value < 0 ? -1 : 0);
}

// `convert`, with the common cases in forms that compilers turn into vector code.
template <class To, class From>
STOKER_SHARED To convert_element(From value) {
  if constexpr (kIsInteger<To> && kIsInteger<From> && sizeof(To) > sizeof(From)) {
    return To(-1) < 0 || value > 0 ? To(value) : To(0);
  } else if constexpr (kIsInteger<To> && kIsInteger<From> && sizeof(To) < sizeof(From)) {
    return To(clamp(value, From(From(-1) < 0 ? Narrow<To>::kMin : 0), From(Narrow<To>::kMax)));
  } else if constexpr (kIsInteger<To> && kIsReal<From> && sizeof(To) <= 2) {
    From inside = clamp(value == value ? value : From(0), From(Narrow<To>::kMin), From(Narrow<To>::kMax));
    i32 whole = i32(inside);
    return To(whole + i32((inside - From(whole)) * 2));
  } else {
    return convert<To>(value);
  }
}

}  // namespace stoker
