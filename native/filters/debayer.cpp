// debayer.h, a row at a time.
#include "_operators/filters/debayer.h"

#include "bindings/kernel.h"
#include "instruction_set.h"

namespace stoker {
namespace filters {
namespace {

constexpr i64 kMargin = 2;  // the pixels at each end of a row that go one by one

template <i32 kMethod, bool kRedRow, class T>
void average_row(const T* const* rows, i64 width, bool starts_green, T* __restrict output) {
  T parity = starts_green;  // as narrow as the data, to keep the vectors so
#pragma GCC ivdep
  for (i64 x = kMargin; x < width - kMargin; x++, parity++) {
    auto sensor = [&](i32 dy, i32 dx) { return rows[2 + dy][x + dx]; };
    if constexpr (kMethod == kLuma) {
      output[x] = luma<T>(sensor, parity & 1, kRedRow);
    } else {
      const RowColors<T> colors = average_neighbours<kMethod, T>(sensor, parity & 1);
      output[3 * x] = kRedRow ? colors.own : colors.other;
      output[3 * x + 1] = colors.green;
      output[3 * x + 2] = kRedRow ? colors.other : colors.own;
    }
  }
}

template <i32 kMethod, class T>
void average_row(const DebayerJob& job, const T* const* shared_rows, i64 y, T* output) {
  vectorized([&] {
    const T* const rows[5] = {shared_rows[0], shared_rows[1], shared_rows[2], shared_rows[3], shared_rows[4]};
    if (is_red_row(job, y)) return average_row<kMethod, true>(rows, job.width, is_green(job, y, kMargin), output);
    average_row<kMethod, false>(rows, job.width, is_green(job, y, kMargin), output);
  });
}

// Even and odd columns are taken apart, so that the pixels in a vector have one kind of filter.
constexpr i64 kPairs = 128;
using SplitRows = i16[5][2][kPairs + kMargin];

void split_row(const u8* from, i64 pairs, i16* __restrict even, i16* __restrict odd) {
  for (i64 i = 0; i < pairs; i++) even[i] = from[2 * i], odd[i] = from[2 * i + 1];
}

template <bool kGreen, i32 kPhase>
void gradient_run(const SplitRows& split, i64 pairs, bool is_red_row, u8* output) {
  u8 own[kPairs], green[kPairs], other[kPairs];
  for (i64 i = 0; i < pairs; i++) {
    auto sensor = [&](i32 dy, i32 dx) { return split[2 + dy][(kPhase + dx) & 1][i + 1 + ((kPhase + dx) >> 1)]; };
    const RowColors<u8> colors = follow_gradients<kGreen>(sensor);
    own[i] = colors.own, green[i] = colors.green, other[i] = colors.other;
  }
  const u8 *red = is_red_row ? own : other, *blue = is_red_row ? other : own;
  output += 3 * kPhase;
  for (i64 i = 0; i < pairs; i++, output += 6) output[0] = red[i], output[1] = green[i], output[2] = blue[i];
}

void gradient_row(const DebayerJob& job, const u8* const* rows, i64 y, u8* output) {
  for (i64 x = kMargin; x < job.width - kMargin; x += 2 * kPairs) {
    const i64 pairs = lesser(kPairs, (job.width - kMargin - x) / 2);
    SplitRows split;
    for (i32 i = 0; i < 5; i++) split_row(rows[i] + x - kMargin, pairs + kMargin, split[i][0], split[i][1]);
    if (is_green(job, y, x)) {
      gradient_run<true, 0>(split, pairs, is_red_row(job, y), output + 3 * x);
      gradient_run<false, 1>(split, pairs, is_red_row(job, y), output + 3 * x);
    } else {
      gradient_run<false, 0>(split, pairs, is_red_row(job, y), output + 3 * x);
      gradient_run<true, 1>(split, pairs, is_red_row(job, y), output + 3 * x);
    }
  }
}

template <class T>
void demosaic_row(const DebayerJob& job, i64 first) {
  const i64 y = place_to_compute(job, first / job.width, job.height);
  const T* rows[5];
  for (i32 i = 0; i < 5; i++)
    rows[i] = at<const T>(job.source) + resolve(y + i - 2, job.height, kReflect101) * job.width;
  T* output = at<T>(job.output) + first * (job.method == kLuma ? 1 : 3);
  if (job.method == kBilinear) average_row<kBilinear>(job, rows, y, output);
  if (job.method == kEdgeAware) average_row<kEdgeAware>(job, rows, y, output);
  if (job.method == kChromaGuided) average_row<kChromaGuided>(job, rows, y, output);
  if (job.method == kLuma) average_row<kLuma>(job, rows, y, output);
  if constexpr (sizeof(T) == 1) {
    if (job.method == kGradients) vectorized([&] { gradient_row(job, rows, y, output); });
  }
  for (i64 x = 0; x < kMargin; x++)
    demosaic_pixel<T>(job, first + x), demosaic_pixel<T>(job, first + job.width - 1 - x);
}

}  // namespace

i64 indivisible_elements(const DebayerJob& job) { return job.width; }

void compute_range(const DebayerJob& job, i64 begin, i64 end) {
  for (i64 first = begin; first < end; first += job.width)
    job.type == kU8 ? demosaic_row<u8>(job, first) : demosaic_row<u16>(job, first);
}

}  // namespace filters

STOKER_BINDINGS(module) {
  using T = filters::DebayerJob;
  Layout<T>()
      .FIELD(count)
      .FIELD(source)
      .FIELD(output)
      .FIELD(height)
      .FIELD(width)
      .FIELD(red_y)
      .FIELD(red_x)
      .FIELD(method)
      .FIELD(type)
      .publish(module, "DEBAYER_JOB");
  bind_elements<T>(module, "debayer");
}

}  // namespace stoker
