#include "_device/tiles.cuh"
#include "_operators/audio/spectrogram.h"

using namespace stoker;

constexpr i32 kSharedValues = 4800;  // _SHARED_VALUES in spectrogram.py

// Frames are interleaved, with an odd pitch, so that threads reach different banks along either direction.
struct Block {
  using Value = float;
  struct Frame {
    Complex<float>* first;
    i32 pitch;
    __device__ Complex<float>& operator[](i32 i) const { return first[i * pitch]; }
  };

  Complex<float>* values;
  i32 shift;

  __device__ Frame frame(i32 number) const { return {values + number, (1 << shift) | 1}; }
  __device__ static void take_root(float& value) { value = sqrtf(value); }

  template <class Body>
  __device__ void each(i32 outer, i32 inner, Body body) const {
    const Frame own = frame(threadIdx.x & ((1 << shift) - 1));
    for (u32 i = threadIdx.x >> shift; i < u32(outer * inner); i += blockDim.x >> shift) {
      const u32 whole = i / u32(inner);
      body(own, i32(whole), i32(i - whole * inner));
    }
    __syncthreads();
  }
};

STOKER_KERNEL(spectrogram, 256, SpectrogramJob) {
  __shared__ SpectrogramJob job;
  __shared__ Complex<float> shared[kSharedValues];
  const i32 tile = load_job(job, jobs, first_tile, job_count, blockIdx.x);
  const u32 size = job.fft.size, rows = job.rows, group = 1 << job.group_shift;
  const Block block{job.scratch ? at<Complex<float>>(job.scratch) + i64(blockIdx.x) * (size + 1) : shared,
                    job.group_shift};
  for (i64 first = i64(tile) * group; first < job.frames; first += i64(job.tiles) * group) {
    for (u32 task = threadIdx.x; task < size * group; task += blockDim.x) {
      const i32 number = task / size, i = task - number * size;
      Complex<float> value{windowed_sample(job, first + number, is_packed(job) ? 2 * i : i), 0};
      if (is_packed(job)) value.im = windowed_sample(job, first + number, 2 * i + 1);
      block.frame(number)[i] = value;
    }
    __syncthreads();
    find_spectra(block, job);
    // Neighbouring threads write neighbouring floats in either layout.
    for (u32 task = threadIdx.x; task < rows * group; task += blockDim.x) {
      const i32 number = job.is_time_major ? task / rows : task & (group - 1);
      const i32 row = job.is_time_major ? task - number * rows : task >> job.group_shift;
      const i64 frame = first + number;
      if (frame >= job.frames) continue;
      float result;
      find_row(result, job, block.frame(number), row);
      at<float>(job.output)[job.is_time_major ? frame * rows + row : row * job.frames + frame] = result;
    }
    __syncthreads();
  }
}
