// debayer.h, a row at a time.
#include "_operators/filters/debayer.h"

#include <type_traits>

#include "bindings/kernel.h"
#include "instruction_set.h"

namespace stoker {
namespace filters {
namespace {

constexpr i64 kLanes = 16;

// Two neighbours are read as one little-endian word, so that the pixels in a vector have one kind of filter.
template <i32 kMethod, bool kRedRow, bool kStartsGreen, class T>
void average_pairs(const T* const* rows, i64 begin, i64 end, T* output) {
  using Word = std::conditional_t<sizeof(T) == 1, u16, u32>;
  typedef Word LooseWord __attribute__((aligned(sizeof(T))));
  constexpr i32 kBits = 8 * sizeof(T);
  LooseWord* words = reinterpret_cast<LooseWord*>(output);
#pragma GCC ivdep
  for (i64 i = begin; i < end; i++) {
    auto colors_at = [&](i32 phase) {
      auto sensor = [&](i32 dy, i32 dx) -> Word {
        const Word word = reinterpret_cast<const LooseWord*>(rows[2 + dy])[i + ((phase + dx) >> 1)];
        return (phase + dx) & 1 ? word >> kBits : word & ((1 << kBits) - 1);
      };
      return average_neighbours<kMethod, Word>(sensor, kStartsGreen != phase);
    };
    const RowColors<Word> even = colors_at(0), odd = colors_at(1);
    if constexpr (kMethod == kLuma) {
      words[i] = luma<T>(even, kRedRow) | luma<T>(odd, kRedRow) << kBits;
    } else {
      words[3 * i] = (kRedRow ? even.own : even.other) | even.green << kBits;
      words[3 * i + 1] = (kRedRow ? even.other : even.own) | (kRedRow ? odd.own : odd.other) << kBits;
      words[3 * i + 2] = odd.green | (kRedRow ? odd.other : odd.own) << kBits;
    }
  }
}

template <i32 kMethod, class T>
void average_row(const DebayerJob& job, const T* const* shared_rows, i64 y, T* output) {
  auto average = [&](i64 begin, i64 end) {
    vectorized([&] {
      const T* const rows[5] = {shared_rows[0], shared_rows[1], shared_rows[2], shared_rows[3], shared_rows[4]};
      const bool red = is_red_row(job, y), green = is_green(job, y, 0);
      if (red && green) average_pairs<kMethod, true, true>(rows, begin, end, output);
      if (red && !green) average_pairs<kMethod, true, false>(rows, begin, end, output);
      if (!red && green) average_pairs<kMethod, false, true>(rows, begin, end, output);
      if (!red && !green) average_pairs<kMethod, false, false>(rows, begin, end, output);
    });
  };
  // All but the outermost pairs. The last vector overlaps the others, which is quicker than a scalar tail.
  const i64 end = job.width / 2 - 1;
  average(1, end - (end - 1) % kLanes);
  average(greater<i64>(end - kLanes, 1), end);
}

// A run's even and odd columns, with one more pair at each end.
constexpr i64 kPairs = 128;
using SplitRows = i16[5][2][kPairs + 2];

void split_row(const u8* from, i64 pairs, i16* __restrict even, i16* __restrict odd) {
  for (i64 i = 0; i < pairs; i++) even[i] = from[2 * i], odd[i] = from[2 * i + 1];
}

template <bool kGreen, i32 kPhase>
void gradient_run(const SplitRows& split, i64 pairs, bool is_red_row, u8* output) {
  u8 own[kPairs], green[kPairs], other[kPairs];
  for (i64 i = 0; i < ceil_div(pairs, kLanes) * kLanes; i++) {
    auto sensor = [&](i32 dy, i32 dx) { return split[2 + dy][(kPhase + dx) & 1][i + 1 + ((kPhase + dx) >> 1)]; };
    const RowColors<u8> colors = follow_gradients<kGreen>(sensor);
    own[i] = colors.own, green[i] = colors.green, other[i] = colors.other;
  }
  const u8 *red = is_red_row ? own : other, *blue = is_red_row ? other : own;
  output += 3 * kPhase;
  for (i64 i = 0; i < pairs; i++, output += 6) output[0] = red[i], output[1] = green[i], output[2] = blue[i];
}

void gradient_row(const DebayerJob& job, const u8* const* rows, i64 y, u8* output) {
  SplitRows split = {};
  for (i64 x = 0; x < job.width; x += 2 * kPairs) {
    const i64 pairs = lesser(kPairs, (job.width - x) / 2);
    for (i32 i = 0; i < 5; i++) split_row(rows[i] + x, pairs, split[i][0] + 1, split[i][1] + 1);
    for (i64 outside : {i64(-2), i64(-1), 2 * pairs, 2 * pairs + 1}) {
      const i64 column = resolve(x + outside, job.width, kReflect101);
      for (i32 i = 0; i < 5; i++) split[i][outside & 1][1 + (outside >> 1)] = rows[i][column];
    }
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
  const i64 row = first / job.width, y = place_to_compute(job, row, job.height);
  const T* rows[5];
  for (i32 i = 0; i < 5; i++)
    rows[i] = at<const T>(job.source) + resolve(y + i - 2, job.height, kReflect101) * job.width;
  T* output = at<T>(job.output) + first * (job.method == kLuma ? 1 : 3);
  if (job.method == kBilinear) average_row<kBilinear>(job, rows, y, output);
  if (job.method == kEdgeAware) average_row<kEdgeAware>(job, rows, y, output);
  if (job.method == kChromaGuided) average_row<kChromaGuided>(job, rows, y, output);
  if (job.method == kLuma) average_row<kLuma>(job, rows, y, output);
  if constexpr (sizeof(T) == 1) {
    if (job.method == kGradients) return vectorized([&] { gradient_row(job, rows, y, output); });
  }
  for (i64 x : {i64(0), i64(1), job.width - 2, job.width - 1}) demosaic_pixel<T>(job, row, x);
}

}  // namespace

i64 indivisible_elements(const DebayerJob& job) { return job.width; }

void compute_range(const DebayerJob& job, i64 begin, i64 end) {
  for (i64 first = begin; first < end; first += job.width)
    job.type == kU8 ? demosaic_row<u8>(job, first) : demosaic_row<u16>(job, first);
}

}  // namespace filters

STOKER_TABLE(DEBAYER_JOB, filters::DebayerJob, count, source, output, height, width, red_y, red_x, method, type);

STOKER_BINDINGS(module) { bind_elements<filters::DebayerJob>(module, "debayer"); }

}  // namespace stoker
