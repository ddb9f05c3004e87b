// The maximum of rank.h, a row at a time.
#include <tuple>

#include "_operators/filters/key_rows.h"
#include "bindings/kernel.h"

namespace stoker::filters {
namespace {

// Prefetches as many keys from `ahead`.
template <class Key>
void largest_of(const std::vector<const Key*>& rows, i64 length, Key* to, Address ahead) {
  using Lanes = typename Vector<Key>::Lanes;
  vectorized([&] {
    const auto [taps, count, bytes, largest] = std::tuple(rows.data(), rows.size(), length * sizeof(Key), Address(to));
    for (size_t i = 0; i < bytes; i += 2 * sizeof(Lanes)) {
      prefetch<2 * sizeof(Lanes)>(ahead + i);
      Vector<Key> pair[2] = {};
      for (size_t tap = 0; tap < count; tap++) {
        for (i32 v = 0; v < 2; v++)
          pair[v] = greater(pair[v], {reinterpret_cast<const Lanes*>(Address(taps[tap]) + i)[v]});
      }
      for (i32 v = 0; v < 2; v++) reinterpret_cast<Lanes*>(largest + i)[v] = pair[v].lanes;
    }
  });
}

template <class Key>
void maximum_rows(const Stencil& job, i64 begin, i64 end) {
  const i64 length = job.extent[2] * job.channels, padded = length + (job.window[2] - 1) * job.channels;
  RowCache<Key> cache(job, 0);
  Key *columns = cache.spare(0), *result = cache.spare(1);
  std::vector<const Key*> down(job.window[1]), across(job.window[2]);
  for (i64 x = 0; x < job.window[2]; x++) across[x] = columns + x * job.channels;
  for (i64 first = begin; first < end; first += length) {
    const Site site(job, first);
    for (i64 y = 0; y < job.window[1]; y++) down[y] = cache.find(site, 0, y, reader_of<Key>(job));
    largest_of(down, padded, columns, job.source + (first + (job.window[1] - job.anchor[1]) * length) * sizeof(Key));
    largest_of(across, length, result, job.output + (first + length) * sizeof(Key));
    write_keys(job, result, first, length);
  }
}

}  // namespace

void compute_range(const StencilJob<kMaximum>& job, i64 begin, i64 end) {
  with_key_type(job, [&](auto key) { maximum_rows<decltype(key)>(job, begin, end); });
}

STOKER_BINDINGS(module) { bind_elements<StencilJob<kMaximum>>(module, "window_maximum"); }

}  // namespace stoker::filters
