// Kernels that are bound by memory give each thread a pack of neighbours, which it loads and stores as wide words.
#pragma once
#include "_device/tiles.cuh"

namespace stoker {

// The most bytes, up to 16, that move at once in something of this size.
__device__ constexpr i32 widest_word(i32 bytes) { return (bytes | 16) & -(bytes | 16); }

template <i32 kCount>
struct Width {
  static constexpr i32 kValue = kCount;
};

template <class T, i32 kCount>
struct alignas(widest_word(sizeof(T) * kCount)) Pack {
  T values[kCount];
  STOKER_SHARED T& operator[](i32 i) { return values[i]; }
  STOKER_SHARED const T& operator[](i32 i) const { return values[i]; }
};

// The pack of `make(0)`, `make(1)` and so on.
template <i32 kCount, class Make>
STOKER_SHARED auto pack_of(Width<kCount>, Make make) {
  Pack<decltype(make(0)), kCount> pack;
  STOKER_UNROLL
  for (i32 i = 0; i < kCount; i++) pack[i] = make(i);
  return pack;
}

// The word that starts `bytes` into `low`, and goes on into `high`.
STOKER_SHARED u32 shifted(u32 low, u32 high, u32 bytes) { return u32((u64(high) << 32 | low) >> (8 * bytes & 31)); }

// From any address. It may read the rest of the aligned words that hold its first and last bytes.
template <class T, i32 kCount>
STOKER_SHARED Pack<T, kCount> load_pack(Width<kCount> width, const T* from) {
  if constexpr (kCount == 1 || sizeof(T) * kCount % 4) {
    return pack_of(width, [&](i32 i) { return from[i]; });
  } else {
    constexpr i32 kWords = sizeof(T) * kCount / 4;
    Pack<u32, kWords> words;
    if (Address(from) % alignof(Pack<T, kCount>) == 0) {
      words = *reinterpret_cast<const Pack<u32, kWords>*>(from);
    } else {
      const u32 skipped = sizeof(T) < 4 ? Address(from) % 4 : 0, *aligned = at<const u32>(Address(from) - skipped);
      const auto held = pack_of(Width<kWords + 1>{}, [&](i32 i) { return i < kWords || skipped ? aligned[i] : 0; });
      words = pack_of(Width<kWords>{}, [&](i32 i) { return shifted(held[i], held[i + 1], skipped); });
    }
    return bit_cast<Pack<T, kCount>>(words);
  }
}

// To any address, but fastest to an aligned one.
template <class T, i32 kCount>
STOKER_SHARED void store_pack(T* to, const Pack<T, kCount>& pack) {
  if constexpr (kCount > 1 && sizeof(pack) % 4 == 0) {
    using Words = Pack<u32, sizeof(pack) / 4>;
    if (Address(to) % alignof(Words) == 0) return void(*reinterpret_cast<Words*>(to) = bit_cast<Words>(pack));
  }
  STOKER_UNROLL
  for (i32 i = 0; i < kCount; i++) to[i] = pack[i];
}

// The threads that share some work, and this one's number among them.
template <class Count>
struct Team {
  Count number, size;
};

// Like `load_job`, but gives all the threads of the job's blocks. The host may give a job any number of blocks.
template <class Job>
STOKER_SHARED Team<i64> join_job(Job& job, const Job* jobs, const i32* first_tile, i32 job_count) {
  const i32 index = find_job(first_tile, job_count, blockIdx.x), first = first_tile[index];
  block_copy(&job, jobs + index);
  __syncthreads();
  return {i64(blockIdx.x - first) * blockDim.x + threadIdx.x, i64(first_tile[index + 1] - first) * blockDim.x};
}

// Calls `work(width, first)` over `count` items, which lie `size` bytes apart from `output` on: for the packs that are
// aligned there, and for single items at both ends.
template <i32 kCount, class Count, class Work>
STOKER_SHARED void for_each_pack(Team<Count> team, Count count, Address output, i32 size, Work work) {
  const u32 shift = __ffs(size) - 1, odd = size >> shift;  // modulo 16, an odd number's cube is its inverse
  const u32 period = greater(widest_word(size * kCount) >> shift, 1);
  const Count head = lesser<Count>((-u32(output) >> shift) * odd * odd * odd & (period - 1), count);
  const Count packed = (count - head) / kCount * kCount;
  for (Count i = team.number * kCount; i < packed; i += team.size * kCount) work(Width<kCount>{}, head + i);
  for (Count i = team.number; i < count - packed; i += team.size) work(Width<1>{}, i < head ? i : i + packed);
}

template <class Count>
STOKER_SHARED void copy_bytes(Team<Count> team, Address to, Address from, Count count) {
  for_each_pack<16>(team, count, to, 1,
                    [&](auto width, Count i) { store_pack(at<u8>(to) + i, load_pack(width, at<const u8>(from) + i)); });
}

constexpr i32 kLongestRun = 2048;

// Shares `count` elements among warps, for work that goes by rows. `work(warp, first, most)` does a run of at most
// `most` elements, and gives its length.
template <class Work>
STOKER_SHARED void for_each_run(Team<i64> team, i64 count, Work work) {
  const Team<i32> warp{i32(threadIdx.x % 32), 32};
  for (i64 begin = team.number / 32 * kLongestRun; begin < count; begin += team.size / 32 * kLongestRun) {
    const i32 length = i32(lesser<i64>(kLongestRun, count - begin));
    for (i32 done = 0; done < length;) done += work(warp, begin + done, length - done);
  }
}

// Of numbers that are not negative. Most fit 32 bits, which divide several times faster.
STOKER_SHARED i64 divide(i64 a, i64 b) { return (a | b) >> 32 ? a / b : u32(a) / u32(b); }

}  // namespace stoker

// Serves jobs that have a `compute_job(job, team)` function. Room for `blocks` on a multiprocessor is kept, so that
// rare paths cannot take the common ones' registers: 6 suits moving memory, and 4 suits arithmetic.
#define STOKER_TEAM_BOUNDS(blocks) 256, blocks
#define STOKER_TEAM_KERNEL(name, blocks, ...)                             \
  STOKER_KERNEL(name, STOKER_TEAM_BOUNDS(blocks), __VA_ARGS__) {          \
    __shared__ __VA_ARGS__ job;                                           \
    compute_job(job, stoker::join_job(job, jobs, first_tile, job_count)); \
  }
