// Reductions along one axis, and the normalisation that is built on them.
#pragma once
#include "_data/convert.h"

namespace stoker {

// A sample seen as (outer, length, inner). Its middle axis is cut into `chunks` of at most `chunk` rows.
struct Slabs {
  Address source;
  i64 outer, length, inner;
  i64 chunk, chunks;
  i32 type;
  i32 lanes;  // how many GPU threads share a column of a chunk: 1 or 32
};

// A float for each (outer, inner) column, or with step 0, one for all.
struct Columns {
  Address values;
  i64 step;
};

enum Reduction : i32 { kWholeSum, kRealSum, kSquares, kMin, kMax };
enum Finish : i32 { kNothing, kQuotient, kRoot, kInverseRoot };

// The output is (outer, chunks, inner).
struct ReduceJob {
  Slabs slabs;
  Address output;
  Columns centres;  // what kSquares subtracts first, if anything
  double divisor;
  float epsilon, scale;
  i32 reduction, finish, output_type;
};

// (value - mean) * factor + shift. Means and factors that are null are found from the data, which must be one chunk.
struct NormalizeJob {
  Slabs slabs;
  Address output;
  Columns means, factors;
  double divisor;
  float epsilon, scale, shift;
  i32 output_type;
};

// `Light` holds the sum of a few elements, and `Real` an element's distance from a mean.
template <class T>
struct Arithmetic;
#define STOKER_ARITHMETIC(T, light, real, whole, lowest, highest) \
  template <>                                                     \
  struct Arithmetic<T> {                                          \
    using Light = light;                                          \
    using Real = real;                                            \
    using Whole = whole;                                          \
    static STOKER_SHARED T least() { return lowest; }             \
    static STOKER_SHARED T most() { return highest; }             \
  }
#define STOKER_INTEGER(T, light, real, whole) \
  STOKER_ARITHMETIC(T, light, real, whole, T(Narrow<T>::kMin), T(Narrow<T>::kMax))
STOKER_INTEGER(u8, u16, float, u64);
STOKER_INTEGER(i8, i16, float, i64);
STOKER_INTEGER(u16, i32, float, u64);
STOKER_INTEGER(i16, i32, float, i64);
STOKER_INTEGER(u32, double, double, u64);
STOKER_INTEGER(i32, double, double, i64);
STOKER_INTEGER(u64, double, double, u64);
STOKER_INTEGER(i64, double, double, i64);
STOKER_ARITHMETIC(float, float, float, double, bit_cast<float>(0xff800000u), bit_cast<float>(0x7f800000u));
STOKER_ARITHMETIC(double, double, double, double, bit_cast<float>(0xff800000u), bit_cast<float>(0x7f800000u));
#undef STOKER_INTEGER
#undef STOKER_ARITHMETIC

// A reducer turns each element into a `Term`. A few terms may be combined as they are, and then join the `Total`.
template <class T>
struct RealSum {
  using Term = typename Arithmetic<T>::Light;
  using Total = double;
  static STOKER_SHARED Total start() { return 0; }
  static STOKER_SHARED Term term(T value, float) { return Term(value); }
  template <class V>
  static STOKER_SHARED V combine(V a, V b) {
    return V(a + b);
  }
};

template <class T>
struct Squares : RealSum<T> {
  using Term = typename Arithmetic<T>::Real;
  static STOKER_SHARED Term term(T value, float centre) {
    Term distance = Term(value) - Term(centre);
    return distance * distance;
  }
};

// For integers whose sum a double might not hold exactly. It wraps around.
template <class T>
struct WholeSum {
  using Total = typename Arithmetic<T>::Whole;
  using Term = Total;
  static STOKER_SHARED Total start() { return 0; }
  static STOKER_SHARED Term term(T value, float) { return value; }
  static STOKER_SHARED Total combine(Total a, Total b) { return Total(u64(a) + u64(b)); }
};

template <class T, bool kLargest>
struct Extreme {
  using Term = T;
  using Total = T;
  static STOKER_SHARED Total start() { return kLargest ? Arithmetic<T>::least() : Arithmetic<T>::most(); }
  // NaN counts for nothing.
  static STOKER_SHARED Term term(T value, float) { return value == value ? value : start(); }
  static STOKER_SHARED T combine(T a, T b) { return kLargest ? greater(a, b) : lesser(a, b); }
};

// Calls `visit` with a value of the elements' type and the reducer for them.
template <class Visit>
STOKER_SHARED void with_reducer(i32 type, i32 reduction, Visit visit) {
  with_type(type, [&](auto element) {
    using T = decltype(widen(element));
    if (reduction == kSquares) return visit(element, Squares<T>{});
    if (reduction == kMin) return visit(element, Extreme<T, false>{});
    if (reduction == kMax) return visit(element, Extreme<T, true>{});
    if constexpr (sizeof(T) >= 4 && T(0.5) == T(0)) {
      if (reduction == kWholeSum) return visit(element, WholeSum<T>{});
    }
    visit(element, RealSum<T>{});
  });
}

// Data that does not vary gets the factor 0.
STOKER_SHARED double inverse_deviation(double squares, double divisor, float epsilon, float scale) {
  double variance = (divisor > 0 ? squares / divisor : 0) + epsilon;
  return variance == 0 ? 0 : scale / sqrt(variance);
}

STOKER_SHARED double finish(const ReduceJob& job, double total) {
  if (job.finish == kNothing) return total;
  if (job.finish == kInverseRoot) return inverse_deviation(total, job.divisor, job.epsilon, job.scale);
  double result = job.finish == kRoot ? sqrt(total / job.divisor) : total / job.divisor;
  return job.output_type <= kI64 ? trunc(result) : result;
}

}  // namespace stoker
