// rank.h, a row at a time.
#include "_operators/filters/rank.h"

#include <algorithm>
#include <array>
#include <type_traits>

#include "_operators/filters/networks.h"
#include "_operators/filters/rows.h"
#include "bindings/kernel.h"

namespace stoker::filters {
namespace {

// Integers have the same bits flipped whatever their sign, which is quicker.
template <class Key, class Convert>
void flip_bits(const Stencil& job, const Key* from, i64 count, Key* to, Convert convert) {
  const Keys<Key> keys(job);
  if (keys.if_positive != keys.if_negative)
    return vectorized([=] { std::transform(from, from + count, to, [=](Key value) { return convert(keys, value); }); });
  if (!keys.if_positive) return void(memcpy(to, from, count * sizeof(Key)));
  vectorized([=] { std::transform(from, from + count, to, [=](Key value) { return value ^ keys.if_positive; }); });
}

template <class Key>
auto reader_of(const Stencil& job) {
  return [&job](i64 first, i64 count, Key* to) {
    flip_bits(job, at<const Key>(job.source) + first, count, to, [](auto keys, Key bits) { return keys.to_key(bits); });
  };
}

template <class Key>
void write_keys(const Stencil& job, const Key* from, i64 first, i64 count) {
  flip_bits(job, from, count, at<Key>(job.output) + first, [](auto keys, Key key) { return keys.to_bits(key); });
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

// A struct, so that `lesser` and `greater` can be overloaded.
template <class Key>
struct Vector {
  typedef Key Lanes __attribute__((vector_size(32), aligned(1)));
  Lanes lanes;

  friend Vector lesser(const Vector& a, const Vector& b) { return {a.lanes < b.lanes ? a.lanes : b.lanes}; }
  friend Vector greater(const Vector& a, const Vector& b) { return {a.lanes > b.lanes ? a.lanes : b.lanes}; }
};

template <class Key, i32 kSize>
void square_median_rows(const Stencil& job, i64 begin, i64 end) {
  using Lanes = typename Vector<Key>::Lanes;
  constexpr i32 kCount = kSpareRows, kRows = kSize + kCount - 1;
  const i64 length = job.extent[2] * job.channels;
  Stencil taller = job;
  taller.window[1] = kRows;
  RowCache<Key> cache(taller, 0);
  for (i64 first = begin; first < end;) {
    const Site site(job, first);
    std::array<const Key*, kRows> rows;
    for (i32 y = 0; y < kRows; y++) rows[y] = cache.find(site, 0, y, reader_of<Key>(job));
    std::array<Key*, kCount> to;
    for (i32 y = 0; y < kCount; y++) to[y] = cache.spare(y);
    vectorized([rows, to, length, step = job.channels] {
      for (i64 i = 0; i < length; i += sizeof(Lanes) / sizeof(Key)) {
        Vector<Key> medians[kCount];
        find_medians<kSize, kSize, kCount>(medians, [&](i32 y, i32 x) {
          return Vector<Key>{*reinterpret_cast<const Lanes*>(rows[y] + i + x * step)};
        });
        for (i32 y = 0; y < kCount; y++) *reinterpret_cast<Lanes*>(to[y] + i) = medians[y].lanes;
      }
    });
    for (i32 y = 0; y < kCount && site.y + y < job.extent[1] && first < end; y++, first += length)
      write_keys(job, to[y], first, length);
  }
}

}  // namespace

void compute_range(const StencilJob<kMaximum>& job, i64 begin, i64 end) {
  with_key_type(job, [&](auto key) { maximum_rows<decltype(key)>(job, begin, end); });
}

void compute_range(const StencilJob<kMedian>& job, i64 begin, i64 end) {
  with_key_type(job, [&](auto key) {
    using Key = decltype(key);
    const i64 size = job.window[1] == job.window[2] ? job.window[1] : 0;
    if (size == 3) return square_median_rows<Key, 3>(job, begin, end);
    if (size == 5) return square_median_rows<Key, 5>(job, begin, end);
    median_rows<Key>(job, begin, end);
  });
}

STOKER_BINDINGS(module) {
  bind_elements<StencilJob<kMaximum>>(module, "window_maximum");
  bind_elements<StencilJob<kMedian>>(module, "window_median");
}

}  // namespace stoker::filters
