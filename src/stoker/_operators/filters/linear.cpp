// The correlation of linear.h, a row at a time.
#include "_operators/filters/linear.h"

#include "_operators/filters/floats.h"
#include "_operators/filters/rows.h"
#include "bindings/kernel.h"

namespace stoker::filters {
namespace {

constexpr i32 kVectors = kBlock / 8;

const Floats* vectors(const float* values) { return reinterpret_cast<const Floats*>(values); }

// `ahead(i)` prefetches for the block at i. Rows shorter than a block need room for one.
template <class Output, class Ahead>
void weighted_sum(const float* const* taps, const float* weights, i64 tap_count, i64 length, Output* to, Ahead ahead) {
  const auto shared = [=] {
    for (i64 next = 0, last = greater<i64>(length - kBlock, 0); next < length; next += kBlock) {
      const i64 i = lesser(next, last);
      ahead(i);
      Floats sums[kVectors] = {};
      for (i64 tap = 0; tap < tap_count; tap++) {
        for (i32 v = 0; v < kVectors; v++) sums[v] += weights[tap] * vectors(taps[tap] + i)[v];
      }
      write_vectors(sums, to + i), write_vectors(sums + kVectors / 2, to + i + kBlock / 2);
    }
  };
  vectorized([&] { decltype(shared){shared}(); });  // a local copy cannot alias the output
}

auto reader_of(const Stencil& job) {
  return [&job](i64 first, i64 count, float* to) { read_floats(job.source, job.source_type, first, count, to); };
}

}  // namespace

void compute_range(const StencilJob<kCorrelate>& job, i64 begin, i64 end) {
  const i64 length = indivisible_elements(job), area = job.window[0] * job.window[1] * job.window[2];
  const i64 source_size = type_size(job.source_type), output_size = type_size(job.output_type);
  const i64 row_bytes = job.extent[2] * job.channels * source_size;
  RowCache<float> cache(job, fill_value(job));
  std::vector<const float*> taps(area);
  std::vector<float> weights(area);
  for (i64 first = begin; first < end; first += length) {
    const Site site(job, first);
    const float* weight = at<const float>(job.weights);
    i64 used = 0;
    for (i64 z = 0; z < job.window[0]; z++) {
      for (i64 y = 0; y < job.window[1]; y++) {
        const float* row = cache.find(site, z, y, reader_of(job));
        for (i64 x = 0; x < job.window[2]; x++, weight++) {
          if (*weight != 0) taps[used] = row + x * job.channels, weights[used++] = *weight;
        }
      }
    }
    const Address next_row = job.source + (site.row(job, job.window[0] - 1, job.window[1] - 1) + 1) * row_bytes;
    auto ahead = [=, next_output = job.output + (first + length) * output_size](i64 i) {
      prefetch<kBlock>(next_row + i * source_size), prefetch<kBlock>(next_output + i * output_size);
    };
    write_through(cache.spare(0), job.output, job.output_type, first, length, kBlock,
                  [&](auto* to) { weighted_sum(taps.data(), weights.data(), used, length, to, ahead); });
  }
}

STOKER_TABLE(STENCIL_JOB, Stencil, count, source, output, extent, output_extent, channels, window, anchor, weights,
             fill, column_weights, row_weights, slice_weights, addend, flips, border, source_type, output_type,
             fill_type);

STOKER_BINDINGS(module) { bind_elements<StencilJob<kCorrelate>>(module, "correlate"); }

}  // namespace stoker::filters
