// The driver calls that native steps make, done at once on host memory.
#include <ucontext.h>

#include <cstdint>
#include <mutex>

#include "cuda.h"

Index threadIdx, blockIdx, blockDim;

namespace {

constexpr unsigned kMostThreads = 1024, kStackBytes = 1 << 16;
alignas(16) char stacks[kMostThreads][kStackBytes];
bool finished[kMostThreads];
void (*kernel)(uint64_t, uint64_t, uint64_t);
uint64_t parameters[3];
int votes, verdict;
std::mutex one_launch_at_a_time;

#ifdef __x86_64__
// swapcontext makes a system call, which would be most of the tests' time.
using Context = void*;
extern "C" void swap_stacks(Context* save, Context* resume);
asm(".text; swap_stacks: push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15; mov %rsp, (%rdi);"
    "mov (%rsi), %rsp; pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret");
void start_on(Context& context, char* stack, void (*body)()) {
  void** top = reinterpret_cast<void**>(stack + kStackBytes) - 2;
  *top = reinterpret_cast<void*>(body);
  context = top - 6;
}
#else
using Context = ucontext_t;
void swap_stacks(Context* save, Context* resume) { swapcontext(save, resume); }
void start_on(Context& context, char* stack, void (*body)()) {
  getcontext(&context);
  context.uc_stack = {.ss_sp = stack, .ss_size = kStackBytes};
  makecontext(&context, body, 0);
}
#endif

Context scheduler, threads[kMostThreads];

void run_thread() {
  kernel(parameters[0], parameters[1], parameters[2]);
  finished[threadIdx.x] = true;
  __syncthreads();
}

void run_block() {
  for (unsigned i = 0; i < blockDim.x; i++) finished[i] = false, start_on(threads[i], stacks[i], run_thread);
  // Turns alternate in direction, so that a missing barrier shows whichever way the data flows.
  for (unsigned left = blockDim.x, turn = 0; left; turn++) {
    for (unsigned i = 0; i < blockDim.x; i++) {
      threadIdx.x = (turn + blockIdx.x) % 2 ? blockDim.x - 1 - i : i;
      if (finished[threadIdx.x]) continue;
      swap_stacks(&scheduler, &threads[threadIdx.x]);
      left -= finished[threadIdx.x];
    }
    verdict = votes, votes = 0;
  }
}

}  // namespace

void __syncthreads() { swap_stacks(&threads[threadIdx.x], &scheduler); }

int __syncthreads_or(int condition) {
  votes |= condition;
  __syncthreads();
  return verdict;
}

extern "C" {

int succeed() { return 0; }
int cuMemcpyAsync(void* to, const void* from, size_t bytes) { return memmove(to, from, bytes), 0; }
int cuMemsetD8Async(void* to, unsigned char value, size_t bytes) { return memset(to, value, bytes), 0; }

int cuLaunchKernel(decltype(kernel) function, unsigned blocks, unsigned, unsigned, unsigned threads, unsigned, unsigned,
                   unsigned, void*, uint64_t** arguments) {
  std::lock_guard lock(one_launch_at_a_time);
  kernel = function;
  for (int i = 0; i < 3; i++) parameters[i] = *arguments[i];
  blockDim.x = threads;
  for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++) run_block();
  return 0;
}
}
