// Keeps a stream busy, so that whatever does not wait for it runs too early.
#include "_device/portable.h"

extern "C" __global__ void delay(stoker::u64 nanoseconds, stoker::u64, stoker::u64) {
#ifdef __CUDACC__
  stoker::u64 start, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do {
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  } while (now - start < nanoseconds);
#endif
}
