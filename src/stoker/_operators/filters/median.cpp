// The median of rank.h: by a network for the smallest windows, by counts for large ones, and else a bit at a time.
#include <array>
#include <functional>

#include "_operators/filters/key_rows.h"
#include "_operators/filters/networks.h"
#include "bindings/kernel.h"

namespace stoker::filters {
namespace {

constexpr i64 kLeastToCount = 121;  // bytes in a window

// A Key must be able to hold the number of taps.
template <class Key>
void select_medians(const Key* const* taps, i64 tap_count, i64 length, Key* to) {
  using Lanes = typename Vector<Key>::Lanes;
  for (i64 i = 0; i < length; i += sizeof(Lanes) / sizeof(Key)) {
    Lanes median = {};
    for (Key bit = Key(1) << Keys<Key>::kSign; bit; bit >>= 1) {
      const Lanes guess = median | bit;
      Lanes others = {};  // a true comparison is -1
      for (i64 tap = 0; tap < tap_count; tap++)
        others -= __builtin_convertvector(*reinterpret_cast<const Lanes*>(taps[tap] + i) >= guess, Lanes);
      median |= __builtin_convertvector(others > Key(tap_count / 2), Lanes) & bit;
    }
    *reinterpret_cast<Lanes*>(to + i) = median;
  }
}

template <class Key>
void median_rows(const Stencil& job, i64 begin, i64 end) {
  const i64 length = job.extent[2] * job.channels, area = job.window[1] * job.window[2];
  RowCache<Key> cache(job, 0);
  std::vector<const Key*> taps(area);
  for (i64 first = begin; first < end; first += length) {
    const Site site(job, first);
    for (i64 y = 0; y < job.window[1]; y++) {
      const Key* row = cache.find(site, 0, y, reader_of<Key>(job));
      for (i64 x = 0; x < job.window[2]; x++) taps[y * job.window[2] + x] = row + x * job.channels;
    }
    vectorized([&] { select_medians(taps.data(), area, length, cache.spare(0)); });
    write_keys(job, cache.spare(0), first, length);
  }
}

// Counts of the keys up to each level, for each column of the window, and their sum as it slides along the row. The
// cost does not grow with the window (Perreault and Hebert, 2007).
void counted_median_rows(const Stencil& job, i64 begin, i64 end) {
  using Counts = std::array<u8, 256>;
  const i64 step = job.channels, length = job.extent[2] * step, span = (job.window[2] - 1) * step;
  const u16 half = u16(job.window[1] * job.window[2] / 2);
  RowCache<u8> cache(job, 0);
  std::vector<Counts> memory(length + span);
  auto count_row = [&](const u8* keys, auto change) {
    vectorized([=, columns = memory.data()] {
      for (i64 i = 0; i < length + span; i++) {
        const u8 key = keys[i];
        u8 level = 0;
        for (u8& count : columns[i]) count = change(count, level++ >= key);
      }
    });
  };
  for (i64 first = begin; first < end; first += length) {
    const Site site(job, first);
    const bool starts = first == begin || site.y == 0;
    if (starts) std::fill(memory.begin(), memory.end(), Counts{});
    for (i64 y = starts ? 0 : job.window[1] - 1; y < job.window[1]; y++)
      count_row(cache.find(site, 0, y, reader_of<u8>(job)), std::plus<u8>());
    vectorized([=, columns = memory.data(), medians = cache.spare(0)] {
      for (i64 channel = 0; channel < step; channel++) {
        u16 window[256] = {};
        for (i64 i = channel; i < span; i += step) {
          for (i32 level = 0; level < 256; level++) window[level] += columns[i][level];
        }
        for (i64 i = channel; i < length; i += step) {
          u16 levels_below = 0;
          for (i32 level = 0; level < 256; level++) {
            const u16 count = window[level] + columns[i + span][level];
            levels_below += count <= half, window[level] = count - columns[i][level];
          }
          medians[i] = u8(levels_below);
        }
      }
    });
    write_keys(job, cache.spare(0), first, length);
    count_row(cache.find(site, 0, 0, reader_of<u8>(job)), std::minus<u8>());
  }
}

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
    const Address next_source = job.source + (first + (kRows - kSize / 2) * length) * sizeof(Key);
    const Address output = job.output + first * sizeof(Key);
    vectorized([=, step = job.channels] {
      for (i64 i = 0; i < length; i += sizeof(Lanes) / sizeof(Key)) {
        for (Address ahead : {next_source, output}) prefetch<kCount * sizeof(Lanes)>(ahead + kCount * i * sizeof(Key));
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

void compute_range(const StencilJob<kMedian>& job, i64 begin, i64 end) {
  with_key_type(job, [&](auto key) {
    using Key = decltype(key);
    const i64 size = job.window[1] == job.window[2] ? job.window[1] : 0;
    if (size == 3) return square_median_rows<Key, 3>(job, begin, end);
    if (size == 5) return square_median_rows<Key, 5>(job, begin, end);
    if (sizeof(Key) == 1 && job.window[1] * job.window[2] >= kLeastToCount) return counted_median_rows(job, begin, end);
    median_rows<Key>(job, begin, end);
  });
}

STOKER_BINDINGS(module) { bind_elements<StencilJob<kMedian>>(module, "window_median"); }

}  // namespace stoker::filters
