// Vector code is chosen at run time, and gives the same bytes as the portable code.
#pragma once
#include <atomic>

#if defined(__x86_64__)
#include <immintrin.h>
#define STOKER_HAS_AVX2
#define STOKER_AVX2 __attribute__((target("avx2,f16c,bmi,bmi2,popcnt")))
#endif

namespace stoker {

enum InstructionSet { kPortable, kAvx2 };

inline InstructionSet best_instruction_set() {
#ifdef STOKER_HAS_AVX2
  // Every processor with both also has F16C, BMI1 and POPCNT.
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) return kAvx2;
#endif
  return kPortable;
}

inline std::atomic<InstructionSet> instruction_set{best_instruction_set()};

#ifdef STOKER_HAS_AVX2
template <class Body>
STOKER_AVX2 __attribute__((flatten)) void run_with_avx2(const Body& body) {
  body();
}
#endif

// Compiles `body`, and all that it calls, once for each instruction set, so that plain loops get the widest vectors.
template <class Body>
void vectorized(const Body& body) {
#ifdef STOKER_HAS_AVX2
  if (instruction_set >= kAvx2) return run_with_avx2(body);
#endif
  body();
}

}  // namespace stoker
