// A stack machine that computes a whole expression for a few elements at a time, so that no step touches main memory.
// Both devices run it: a CPU thread takes a run of neighbours, and a GPU thread takes elements a block's width apart.
#pragma once
#include "_operators/expression/functions.h"
#include "_operators/tensor/place.h"

// The kernel has hundreds of short loops, and users wait for its compiler.
#ifdef __CUDACC__
#define STOKER_DO_NOT_UNROLL _Pragma("unroll 1")
#else
#define STOKER_DO_NOT_UNROLL
#endif

namespace stoker {

constexpr i32 kStackDepth = 8;
constexpr i32 kOperandAxes = 8;

// INSTRUCTION in program.py packs this.
struct Instruction {
  Opcode opcode;
  u8 type;         // of the arguments, or of what is pushed
  u8 result_type;  // for `convert`
  u8 arity;
  u8 places[4];  // of each argument, among the `arity` entries on top of the stack
  u64 bits;      // a constant's value
};

// One sample of a batch that the program loads. Axes are the output's, innermost first, with like neighbours merged.
struct Operand {
  Address address;
  i64 rank;
  i64 extent[kOperandAxes];
  i64 stride[kOperandAxes];  // in elements; 0 where the sample is repeated
};

struct ExpressionJob {
  i64 count;
  Address output;
  Address program;
  Address operands;  // in the order of the loads
  i32 length;        // of the program
  i32 output_type;
};

STOKER_SHARED i64 operand_offset(const Operand& operand, i64 index) {
  i64 offset = 0;
  STOKER_DO_NOT_UNROLL
  for (i32 axis = 0; axis < operand.rank - 1; axis++) {
    i64 extent = operand.extent[axis];
    i64 rest = (index | extent) >> 32 ? index / extent : u32(index) / u32(extent);
    offset += (index - rest * extent) * operand.stride[axis];
    index = rest;
  }
  return offset + index * operand.stride[operand.rank - 1];
}

// Calls `visit` with an unsigned integer as wide as `type`.
template <class Visit>
STOKER_SHARED void with_width(i32 type, Visit visit) {
  with_unit(type_size(type), visit);
}

// The arguments of one instruction, and where its results go.
struct Vectors {
  void* results;
  const void *a, *b, *c;
  i32 count;
};

template <class Result, class T, class Function>
STOKER_SHARED void map_into(Result* __restrict results, const T* a, const T* b, const T* c, i32 count, Function f) {
  STOKER_DO_NOT_UNROLL
  for (i32 i = 0; i < count; i++) results[i] = f(a[i], b[i], c[i]);
}

template <class T, class Function>
STOKER_SHARED void map_vectors(const Vectors& v, Function function) {
  using Result = decltype(function(T{}, T{}, T{}));
  map_into(static_cast<Result*>(v.results), static_cast<const T*>(v.a), static_cast<const T*>(v.b),
           static_cast<const T*>(v.c), v.count, function);
}

#define STOKER_CASE(name, expression) \
  case Opcode::name:                  \
    return map_vectors<T>(v, [](T a, T b, T c) { return expression; });
#define STOKER_LIBRARY_CASE(name) STOKER_CASE(name, T(name(a)))

template <class T>
STOKER_SHARED void apply_function(Opcode opcode, const Vectors& v) {
  switch (opcode) {
    STOKER_CASE(add, T(wrapping(a) + wrapping(b)))
    STOKER_CASE(sub, T(wrapping(a) - wrapping(b)))
    STOKER_CASE(mul, T(wrapping(a) * wrapping(b)))
    STOKER_CASE(div, quotient(a, b))
    STOKER_CASE(mod, modulo(a, b))
    STOKER_CASE(pow, power(a, b))
    STOKER_CASE(min, a < b ? a : b)
    STOKER_CASE(max, a > b ? a : b)
    STOKER_CASE(clamp, clamp(a, b, c))
    STOKER_CASE(neg, T(-wrapping(a)))
    STOKER_CASE(abs, magnitude(a))
    STOKER_CASE(eq, u8(a == b))
    STOKER_CASE(ne, u8(a != b))
    STOKER_CASE(lt, u8(a < b))
    STOKER_CASE(le, u8(a <= b))
    STOKER_CASE(gt, u8(a > b))
    STOKER_CASE(ge, u8(a >= b))
    default:
      break;
  }
  if constexpr (kIsReal<T>) {
    switch (opcode) {
      STOKER_LIBRARY_FUNCTIONS(STOKER_LIBRARY_CASE)
      STOKER_CASE(rsqrt, T(1) / T(sqrt(a)))
      STOKER_CASE(atan2, T(atan2(a, b)))
      STOKER_CASE(square, a * a)
      default:
        break;
    }
  } else {
    switch (opcode) {
      STOKER_CASE(bit_and, T(a & b))
      STOKER_CASE(bit_or, T(a | b))
      STOKER_CASE(bit_xor, T(a ^ b))
      STOKER_CASE(invert, T(~a))
      STOKER_CASE(lshift, shift_left(a, b))
      STOKER_CASE(rshift, shift_right(a, b))
      default:
        break;
    }
  }
}

#undef STOKER_CASE
#undef STOKER_LIBRARY_CASE

STOKER_SHARED void apply(const Instruction& instruction, const Vectors& v) {
  if (instruction.opcode == Opcode::constant) {
    return with_width(instruction.type, [&](auto tag) {
      auto value = decltype(tag)(instruction.bits);
      STOKER_DO_NOT_UNROLL
      for (i32 i = 0; i < v.count; i++) static_cast<decltype(tag)*>(v.results)[i] = value;
    });
  }
  if (instruction.opcode == Opcode::order) {  // of a uint64 and an int64, which no type holds both of
    return map_vectors<u64>(v, [](u64 a, u64 b, u64) { return i8(i64(b) < 0 ? 1 : (a > b) - (a < b)); });
  }
  with_type(instruction.type, [&](auto tag) {
    using T = decltype(tag);
    if (instruction.opcode == Opcode::convert) {
      with_type(instruction.result_type,
                [&](auto to) { map_vectors<T>(v, [](T a, T, T) { return convert_element<decltype(to)>(a); }); });
    } else if constexpr (kIsReal<T> || kIsInteger<T>) {
      apply_function<T>(instruction.opcode, v);
    }
  });
}

// Computes `count` elements, at most kWidth. `load(operand, type, spare)` gives an operand's, in `spare` or in place.
// Returns where the results are: in `output` if that is not null and the last instruction is not a load.
template <i32 kWidth, class Load>
STOKER_SHARED const void* run_program(const ExpressionJob& job, u64 (&buffers)[kStackDepth][2][kWidth], i32 count,
                                      void* output, Load load) {
  const void* stack[kStackDepth];
  const Operand* operand = at<const Operand>(job.operands);
  i32 top = 0;
  for (i32 step = 0; step < job.length; step++) {
    const Instruction& instruction = at<const Instruction>(job.program)[step];
    top -= instruction.arity;
    // Each entry has two buffers, so that results never overwrite the arguments that they come from.
    void* results = buffers[top][instruction.arity && stack[top] == buffers[top][0]];
    if (instruction.opcode == Opcode::load) {
      stack[top++] = load(*operand++, instruction.type, results);
      continue;
    }
    if (output && step == job.length - 1) results = output;
    if (!instruction.arity) stack[top] = nullptr;
    const u8* places = instruction.places;
    apply(instruction, {results, stack[top + places[0]], stack[top + places[1]], stack[top + places[2]], count});
    stack[top++] = results;
  }
  return stack[0];
}

}  // namespace stoker
