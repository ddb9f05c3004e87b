// Filters that take an axis at a time, in one launch: down the columns in registers, then along the rows of a band in
// shared memory.
#pragma once
#include "_operators/filters/bands.cuh"
#include "_operators/filters/rank.h"

namespace stoker::filters {

constexpr i32 kLongestReach = 256;  // down a column, as in bands.py

// The sums of linear.h.
template <class From, class To>
struct Convolution {
  using Source = From;
  using Output = To;
  using Value = float;

  struct Axis {
    const float* weights;  // null for an axis that is not filtered
    i32 reach;
    float middle;

    __device__ Axis(const Stencil& job, i32 axis)
        : weights(at<const float>(axis == 1 ? job.column_weights : job.row_weights)),
          reach(job.anchor[axis]),
          middle(weights ? __ldg(weights) : 1) {}
    __device__ float begin(float value) const { return middle * value; }
    template <class Read>
    __device__ void add(float (&sums)[kBand], i32 tap, Read before, Read after) const {
      const float weight = __ldg(weights + tap);
      STOKER_UNROLL
      for (i32 y = 0; y < kBand; y++) sums[y] += weight * (before[y] + after[y]);
    }
  };

  const float* addend;

  __device__ Convolution(const Stencil& job) : addend(at<const float>(job.addend)) {}
  __device__ float read(Source value) const { return convert<float>(value); }
  __device__ void write(const Column& column, Output* sample, i32 first, const float (&sums)[kBand]) const {
    if (addend)
      column.write(sample, first, [&](i32 y, u32 offset) { return rounded<Output>(sums[y] + __ldg(addend + offset)); });
    else
      column.write(sample, first, [&](i32 y, u32) { return rounded<Output>(sums[y]); });
  }
};

// The largest key of rank.h.
template <class Key>
struct Maximum {
  using Source = Key;
  using Output = Key;
  using Value = decltype(Key() + 0u);

  struct Axis {
    i32 reach_before, reach_after, reach;

    __device__ Axis(const Stencil& job, i32 axis)
        : reach_before(job.anchor[axis]),
          reach_after(job.window[axis] - 1 - reach_before),
          reach(greater(reach_before, reach_after)) {}
    __device__ Value begin(Value key) const { return key; }
    template <class Read>
    __device__ void add(Value (&largest)[kBand], i32 tap, Read before, Read after) const {
      auto raise = [&](auto key) {
        STOKER_UNROLL
        for (i32 y = 0; y < kBand; y++) largest[y] = greater(largest[y], key(y));
      };
      if (tap > reach_after)
        raise([&](i32 y) { return before[y]; });
      else if (tap > reach_before)
        raise([&](i32 y) { return after[y]; });
      else
        raise([&](i32 y) { return greater(before[y], after[y]); });
    }
  };

  Keys<Key> keys;

  __device__ Maximum(const Stencil& job) : keys(job) {}
  __device__ Value read(Key bits) const { return keys.to_key(bits); }
  __device__ void write(const Column& column, Key* sample, i32 first, const Value (&largest)[kBand]) const {
    column.write(sample, first, [&](i32 y, u32) { return keys.to_bits(Key(largest[y])); });
  }
};

// Two runs of rows move apart, kStep taps at a time, so that each row is read once.
constexpr i32 kStep = 4;

template <class Axis, class Value, class Read>
__device__ inline void filter_column(const Axis& axis, Value (&results)[kBand], Read read) {
  Value above[kStep + kBand], below[kBand + kStep];
  auto read_ends = [&](i32 done) {
    STOKER_UNROLL
    for (i32 i = 0; i < kStep; i++) above[i] = read(i - kStep - done), below[kBand + i] = read(kBand + done + i);
  };
  read_ends(0);
  STOKER_UNROLL
  for (i32 y = 0; y < kBand; y++) above[kStep + y] = below[y] = read(y), results[y] = axis.begin(below[y]);
  auto add_taps = [&](i32 done) {
    STOKER_UNROLL
    for (i32 i = 1; i <= kStep; i++) {
      if (done + i <= axis.reach) axis.add(results, done + i, above + kStep - i, below + i);
    }
  };
  add_taps(0);
  for (i32 done = kStep; done < axis.reach; done += kStep) {
    STOKER_UNROLL
    for (i32 y = 0; y < kBand; y++) above[kStep + kBand - 1 - y] = above[kBand - 1 - y], below[y] = below[y + kStep];
    read_ends(done);
    add_taps(done);
  }
}

template <class Value, i32 kStride>
struct Strided {
  const Value* first;
  __device__ Value operator[](i32 index) const { return first[index * kStride]; }
};

template <i32 kThreads, class Filter>
__device__ inline void sweep(const Stencil& job, i32 tile) {
  using Value = typename Filter::Value;
  alignas(16) __shared__ u32 starts[kTileRows + 2 * kLongestReach];
  __shared__ Value band[kBand * kThreads];
  const i32 channels = job.channels;
  const Column column(job, tile, i32(job.window[2] - 1) * channels);
  const Filter filter(job);
  const typename Filter::Axis down(job, 1), across(job, 2);
  const i32 margin = ceil_div(greater(down.reach, 1), kStep) * kStep;
#pragma unroll 1
  for (i32 i = threadIdx.x; i < kTileRows + 2 * margin; i += kThreads) starts[i] = column.row_start(job, 0, i - margin);
  const auto* source = in_global_memory<const typename Filter::Source>(job.source) + column.source;
  auto* output = in_global_memory<typename Filter::Output>(job.output);
  const Value* middle = band + threadIdx.x + i32(job.anchor[2]) * channels;
  for (i32 first = 0; first < column.rows; first += kBand) {
    Value results[kBand];
    __syncthreads();
    if (column.reads) {
      filter_column(down, results, [&](i32 y) { return filter.read(source[starts[margin + first + y]]); });
      STOKER_UNROLL
      for (i32 y = 0; y < kBand; y++) band[y * kThreads + threadIdx.x] = results[y];
    }
    __syncthreads();
    if (!column.writes) continue;
    STOKER_UNROLL
    for (i32 y = 0; y < kBand; y++) results[y] = across.begin(middle[y * kThreads]);
    using Values = Strided<Value, kThreads>;
    for (i32 tap = 1; tap <= across.reach; tap++)
      across.add(results, tap, Values{middle - tap * channels}, Values{middle + tap * channels});
    filter.write(column, output, first, results);
  }
}

}  // namespace stoker::filters
