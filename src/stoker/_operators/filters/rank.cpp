// rank.h, a row at a time.
#include "_operators/filters/rank.h"

#include <algorithm>
#include <type_traits>

#include "_operators/filters/rows.h"
#include "bindings/kernel.h"

namespace stoker::filters {
namespace {

template <class Key>
auto reader_of(const Stencil& job) {
  return [&job](i64 first, i64 count, Key* to) {
    vectorized([=, keys = Keys<Key>(job), from = at<const Key>(job.source) + first] {
      std::transform(from, from + count, to, [keys](Key bits) { return keys.to_key(bits); });
    });
  };
}

template <class Key>
void write_keys(const Stencil& job, const Key* from, i64 first, i64 count) {
  vectorized([=, keys = Keys<Key>(job), to = at<Key>(job.output) + first] {
    std::transform(from, from + count, to, [keys](Key key) { return keys.to_bits(key); });
  });
}

template <class Key>
void raise_to(Key* largest, const Key* keys, i64 count) {
  vectorized([=] { std::transform(keys, keys + count, largest, largest, [](Key a, Key b) { return greater(a, b); }); });
}

template <class Key>
void maximum_rows(const Stencil& job, i64 begin, i64 end) {
  const i64 length = job.extent[2] * job.channels, padded = length + (job.window[2] - 1) * job.channels;
  RowCache<Key> cache(job, 0);
  Key *columns = cache.spare(0), *result = cache.spare(1);
  for (i64 first = begin; first < end; first += length) {
    const Site site(job, first);
    memcpy(columns, cache.find(site, 0, 0, reader_of<Key>(job)), padded * sizeof(Key));
    for (i64 y = 1; y < job.window[1]; y++) raise_to(columns, cache.find(site, 0, y, reader_of<Key>(job)), padded);
    memcpy(result, columns, length * sizeof(Key));
    for (i64 x = 1; x < job.window[2]; x++) raise_to(result, columns + x * job.channels, length);
    write_keys(job, result, first, length);
  }
}

// Count must be able to hold the number of taps.
template <class Key, class Count, i32 kLanes>
void select_medians(const Key* const* taps, i64 tap_count, i64 length, Key* to) {
  typedef Key KeyLanes __attribute__((vector_size(kLanes * sizeof(Key)), aligned(1)));
  typedef Count CountLanes __attribute__((vector_size(kLanes * sizeof(Count))));
  for (i64 i = 0; i < length; i += kLanes) {
    KeyLanes median = {};
    for (Key bit = Key(1) << Keys<Key>::kSign; bit; bit >>= 1) {
      const KeyLanes guess = median | bit;
      CountLanes others = {};  // a true comparison is -1
      for (i64 tap = 0; tap < tap_count; tap++)
        others -= __builtin_convertvector(*reinterpret_cast<const KeyLanes*>(taps[tap] + i) >= guess, CountLanes);
      median |= __builtin_convertvector(others > Count(tap_count / 2), KeyLanes) & bit;
    }
    *reinterpret_cast<KeyLanes*>(to + i) = median;
  }
}

template <class Key>
void median_rows(const Stencil& job, i64 begin, i64 end) {
  using WideCount = std::conditional_t<sizeof(Key) == 1, u16, Key>;
  const i64 length = job.extent[2] * job.channels, area = job.window[1] * job.window[2];
  RowCache<Key> cache(job, 0);
  std::vector<const Key*> taps(area);
  for (i64 first = begin; first < end; first += length) {
    const Site site(job, first);
    for (i64 y = 0; y < job.window[1]; y++) {
      const Key* row = cache.find(site, 0, y, reader_of<Key>(job));
      for (i64 x = 0; x < job.window[2]; x++) taps[y * job.window[2] + x] = row + x * job.channels;
    }
    vectorized([&] {
      if (area < 256) return select_medians<Key, Key, 32 / sizeof(Key)>(taps.data(), area, length, cache.spare(0));
      select_medians<Key, WideCount, 32 / sizeof(WideCount)>(taps.data(), area, length, cache.spare(0));
    });
    write_keys(job, cache.spare(0), first, length);
  }
}

}  // namespace

void compute_range(const StencilJob<kMaximum>& job, i64 begin, i64 end) {
  with_key_type(job, [&](auto key) { maximum_rows<decltype(key)>(job, begin, end); });
}

void compute_range(const StencilJob<kMedian>& job, i64 begin, i64 end) {
  with_key_type(job, [&](auto key) { median_rows<decltype(key)>(job, begin, end); });
}

STOKER_BINDINGS(module) {
  bind_elements<StencilJob<kMaximum>>(module, "window_maximum");
  bind_elements<StencilJob<kMedian>>(module, "window_median");
}

}  // namespace stoker::filters
