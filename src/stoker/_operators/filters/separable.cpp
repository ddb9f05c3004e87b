// The separable filter of linear.h, along all of its axes at once, so that what lies between them stays in the cache.
#include <algorithm>
#include <functional>
#include <type_traits>
#include <vector>

#include "_operators/filters/floats.h"
#include "_operators/filters/linear.h"
#include "bindings/kernel.h"
#include "instruction_set.h"
#include "scratch.h"

namespace stoker::filters {
namespace {

constexpr i64 kLanes = 8;
constexpr i64 kBand = 4;  // rows that are filtered together, so that each value read serves several sums
constexpr i64 kVectors = 4, kBlock = kVectors * kLanes;  // of a row that are filtered together

Floats& vector_at(float* values) { return *reinterpret_cast<Floats*>(values); }

// The usual radii become constants, so that their loops unroll.
template <class Body>
void vectorized_for(i64 radius, const Body& shared) {
  vectorized([&] {
    const Body body = shared;  // a local copy cannot alias the output
    if (radius == 1) return body(std::integral_constant<i64, 1>());
    if (radius == 2) return body(std::integral_constant<i64, 2>());
    if (radius == 3) return body(std::integral_constant<i64, 3>());
    body(radius);
  });
}

constexpr float kOne = 1;  // the window of an axis that is not filtered

struct Window {
  const float* weights;
  i64 radius;
};

// `rows[y]` is the middle of the window that gives `to[y]`. Rows shorter than a vector need room for one.
template <class Source>
void sum_columns(const Source* const* rows, Window window, i64 length, float* const* to) {
  vectorized_for(window.radius, [=](auto radius) {
    const float* weights = window.weights;
    for (i64 next = 0, last = greater<i64>(length - kLanes, 0); next < length; next += kLanes) {
      const i64 i = lesser(next, last);
      __builtin_prefetch(rows[kBand + radius] + kBand * i);  // the rows that the next band adds
      Floats sums[kBand], above[kBand], below[kBand];
      for (i64 y = 0; y < kBand; y++) read_vector(rows[y] + i, above[y]), below[y] = above[y];
      for (i64 y = 0; y < kBand; y++) sums[y] = weights[0] * above[y];
      const i64 reach = radius;
#pragma GCC unroll 4
      for (i64 tap = 1; tap <= reach; tap++) {
        for (i64 y = 1; y < kBand; y++) above[kBand - y] = above[kBand - y - 1], below[y - 1] = below[y];
        read_vector(rows[-tap] + i, above[0]), read_vector(rows[kBand - 1 + tap] + i, below[kBand - 1]);
        for (i64 y = 0; y < kBand; y++) sums[y] += weights[tap] * (above[y] + below[y]);
      }
      for (i64 y = kBand; y--;) vector_at(to[y] + i) = sums[y];
    }
  });
}

// Rows shorter than a block need room for one.
template <class Output>
void sum_row(float* from, Window window, i64 step, i64 length, Output* to) {
  vectorized_for(window.radius, [=](auto radius) {
    for (i64 next = 0, last = greater<i64>(length - kBlock, 0); next < length; next += kBlock) {
      const i64 i = lesser(next, last);

      Floats sums[kVectors];
      for (i64 v = 0; v < kVectors; v++) sums[v] = window.weights[0] * vector_at(from + i + v * kLanes);
      for (i64 tap = 1; tap <= radius; tap++) {
        float *before = from + i - tap * step, *after = from + i + tap * step;
        for (i64 v = 0; v < kVectors; v++)
          sums[v] += window.weights[tap] * (vector_at(before + v * kLanes) + vector_at(after + v * kLanes));
      }
      write_vectors(sums, to + i);
    }
  });
}

// Filters down the columns of planes of `height` rows of `length` elements, and gives rows with a margin at each end.
class Columns {
 public:
  struct Memory {
    Scratch band, converted;
  };

  Columns(Window window, i64 height, i64 length, i64 margin, Memory& memory)
      : window_(window), height_(height), length_(length), memory_(memory) {
    constexpr i64 kLine = 16;  // an odd number of cache lines keeps the rows in different sets
    const i64 lead = ceil_div(margin, kLine) * kLine, rows = lesser(kBand, height);
    const i64 pitch = (ceil_div(lead + length + margin + kBlock, kLine) | 1) * kLine;
    float* band = at<float>((Address(memory.band.reserve<float>(rows * pitch)) + 63) & ~Address(63));
    for (i64 y = 0; y < kBand; y++) {
      band_[y] = band + lesser(y, rows - 1) * pitch + lead;
      std::fill_n(band_[y] + length + margin, kBlock, 0.f);  // stale bytes could be slow, subnormal floats
    }
  }

  // Calls `take(y, rows, count)` with the rows from `top` to `bottom`, a band at a time.
  template <class Take>
  void filter(Address plane, i32 type, i64 top, i64 bottom, const Take& take) {
    if (length_ >= kLanes && type == kF32) return filter(at<const float>(plane), 0, height_, top, bottom, take);
#ifdef STOKER_HAS_AVX2
    if (length_ >= kLanes && type == kU8 && instruction_set >= kAvx2)
      return filter(at<const u8>(plane), 0, height_, top, bottom, take);
#endif
    const i64 first = greater<i64>(top - window_.radius, 0), end = lesser(bottom + window_.radius, height_);
    float* converted = memory_.converted.reserve<float>((end - first) * length_);
    read_floats(plane, type, first * length_, (end - first) * length_, converted);
    filter(converted, first, end, top, bottom, take);
  }

 private:
  // `source` holds the rows from `first` to `end`. Only results beyond `bottom`, which are dropped, need others.
  template <class Source, class Take>
  void filter(const Source* source, i64 first, i64 end, i64 top, i64 bottom, const Take& take) {
    std::vector<const Source*> rows(bottom - top + kBand + 2 * window_.radius);
    for (i64 i = 0; i < i64(rows.size()); i++)
      rows[i] =
          source + (clamp(resolve(top + i - window_.radius, height_, kReflect101), first, end - 1) - first) * length_;
    for (i64 y = top; y < bottom; y += kBand) {
      sum_columns(&rows[y - top + window_.radius], window_, length_, band_);
      take(y, band_, lesser(kBand, bottom - y));
    }
  }

  const Window window_;
  const i64 height_, length_;
  Memory& memory_;
  float* band_[kBand];
};

// Filters the columns and then the rows of slices.
class Slices {
 public:
  explicit Slices(const Stencil& job)
      : job_(job),
        length_(job.extent[2] * job.channels),
        margin_(job.anchor[2] * job.channels),
        columns_({job.column_weights ? at<const float>(job.column_weights) : &kOne, job.anchor[1]}, job.extent[1],
                 length_, margin_, memory().columns),
        result_(memory().result.reserve<float>(length_ + kBlock)) {
    for (i64 i = 0; i < 2 * margin_; i++) {
      const i64 pixel = i / job.channels - job.anchor[2] + (i < margin_ ? 0 : job.extent[2]);
      mirrored_.push_back(resolve(pixel, job.extent[2], kReflect101) * job.channels + i % job.channels);
    }
  }

  void filter(Address source, i32 type, i64 slice, i64 top, i64 bottom) {
    columns_.filter(source, type, top, bottom, [&](i64 y, float* const* rows, i64 count) {
      for (i64 i = 0; i < count; i++) pad(rows[i]);
      for (i64 i = 0; i < count; i++) finish(rows[i], (slice * job_.extent[1] + y + i) * length_);
    });
  }

 private:
  struct Memory {
    Columns::Memory columns;
    Scratch result;
  };
  static Memory& memory() {
    thread_local Memory memory;
    return memory;
  }

  void pad(float* row) const {
    for (i64 i = 0; i < margin_; i++)
      row[i - margin_] = row[mirrored_[i]], row[length_ + i] = row[mirrored_[margin_ + i]];
  }

  void finish(float* row, i64 first) const {
    auto sum_into = [&](auto* to) {
      sum_row(row, {at<const float>(job_.row_weights), job_.anchor[2]}, job_.channels, length_, to);
    };
    if (!job_.addend) return write_through(result_, job_.output, job_.output_type, first, length_, kBlock, sum_into);
    sum_into(result_);
    vectorized([sums = result_, length = length_, addend = at<const float>(job_.addend) + first] {
      std::transform(sums, sums + length, addend, sums, std::plus<float>());
    });
    write_floats(result_, job_.output, job_.output_type, first, length_);
  }

  const Stencil& job_;
  const i64 length_, margin_;
  Columns columns_;
  float* const result_;
  std::vector<i64> mirrored_;  // the elements that the margins repeat
};

// Calls `visit(plane, top, bottom)` for the parts of planes of `height` that lie from `begin` to `end`.
template <class Visit>
void for_each_plane(i64 begin, i64 end, i64 height, const Visit& visit) {
  for (i64 plane = begin / height; plane * height < end; plane++)
    visit(plane, greater<i64>(begin - plane * height, 0), lesser(end - plane * height, height));
}

}  // namespace

i64 indivisible_elements(const StencilJob<kSeparable>& job) {
  return kBand * job.extent[2] * job.channels * (job.slice_weights ? job.extent[1] : 1);
}

void compute_range(const StencilJob<kSeparable>& job, i64 begin, i64 end) {
  const i64 depth = job.extent[0], height = job.extent[1], length = job.extent[2] * job.channels;
  const i64 area = height * length, slice_bytes = area * type_size(job.source_type);
  Slices slices(job);
  if (!job.slice_weights) {
    return for_each_plane(begin / length, end / length, height, [&](i64 slice, i64 top, i64 bottom) {
      slices.filter(job.source + slice * slice_bytes, job.source_type, slice, top, bottom);
    });
  }
  // A volume is a plane whose rows are slices.
  thread_local Columns::Memory memory;
  Columns columns({at<const float>(job.slice_weights), job.anchor[0]}, depth, area, 0, memory);
  for_each_plane(begin / area, end / area, depth, [&](i64 volume, i64 front, i64 back) {
    columns.filter(job.source + volume * depth * slice_bytes, job.source_type, front, back,
                   [&](i64 z, float* const* blended, i64 count) {
                     for (i64 i = 0; i < count; i++)
                       slices.filter(Address(blended[i]), kF32, volume * depth + z + i, 0, height);
                   });
  });
}

STOKER_BINDINGS(module) { bind_elements<StencilJob<kSeparable>>(module, "separable"); }

}  // namespace stoker::filters
