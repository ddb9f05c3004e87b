// What the CPU's filters share: they work a row at a time, on source rows that are converted and padded once.
#pragma once
#include <vector>

#include "_operators/filters/stencil.h"
#include "instruction_set.h"
#include "scratch.h"

namespace stoker::filters {

// Rows are worked on in whole blocks, so each has this much room after its end.
constexpr i64 kBlock = 64;
constexpr i64 kSpareRows = 4;

template <Operation kOperation>
i64 indivisible_elements(const StencilJob<kOperation>& job) {
  return job.output_extent[2] * job.channels;
}

// Asks for memory that will soon be needed, a little in each turn of a loop, so that the loop hides the wait.
template <i64 kBytes>
void prefetch(Address start) {
  for (i64 i = 0; i < kBytes; i += 64) __builtin_prefetch(at<u8>(start + i));
}

template <class T>
class RowCache {
 public:
  RowCache(const Stencil& job, T fill)
      : job_(job),
        fill_(fill),
        slices_(lesser(job.window[0], job.extent[0])),
        lines_(lesser(job.window[1], job.extent[1])),
        pitch_(ceil_div((job.extent[2] + job.window[2] - 1) * job.channels, kBlock) * kBlock + kBlock),
        held_(slices_ * lines_, -1) {
    thread_local Scratch memory;
    rows_ = reinterpret_cast<T*>((Address(memory.reserve<T>((held_.size() + 1 + kSpareRows) * pitch_)) + 63) &
                                 ~Address(63));
    for (i64 i = 0; i < pitch_; i++) rows_[i] = fill;
  }

  // One of the padded rows for the caller's own use.
  T* spare(i32 number) const { return rows_ + (1 + number) * pitch_; }

  // The padded row under a tap, which stays valid for the whole window. `read(first, count, to)` converts elements.
  template <class Read>
  const T* find(const Site& site, i64 tap_z, i64 tap_y, const Read& read) {
    const i64 row = site.row(job_, tap_z, tap_y);
    if (row < 0) return rows_;
    const i64 slot = slot_along(0, site.z, tap_z) * lines_ + slot_along(1, site.y, tap_y);
    T* padded = rows_ + (1 + kSpareRows + slot) * pitch_;
    if (held_[slot] != row) {
      const i64 length = job_.extent[2] * job_.channels;
      memset(padded + pitch_ - 2 * kBlock, 0, 2 * kBlock * sizeof(T));  // stale bytes could be slow, subnormal floats
      read(row * length, length, interior(padded));
      pad(padded);
      held_[slot] = row;
    }
    return padded;
  }

 private:
  T* interior(T* row) const { return row + job_.anchor[2] * job_.channels; }

  void pad(T* row) const {
    const i64 width = job_.extent[2], channels = job_.channels;
    T* pixels = interior(row);
    auto extend = [&](i64 x) {
      const i64 from = resolve(x, width, job_.border);
      for (i64 c = 0; c < channels; c++) pixels[x * channels + c] = from < 0 ? fill_ : pixels[from * channels + c];
    };
    for (i64 x = -job_.anchor[2]; x < 0; x++) extend(x);
    for (i64 x = width; x < job_.output_extent[2] + job_.window[2] - 1 - job_.anchor[2]; x++) extend(x);
  }

  // A ring as long as the window, or a place for every index of an axis that is no longer.
  i64 slot_along(i32 axis, i64 place, i64 tap) const {
    if (job_.window[axis] == 1) return 0;
    if (job_.window[axis] < job_.extent[axis]) return (place + tap) % job_.window[axis];
    return resolve(place + tap - job_.anchor[axis], job_.extent[axis], job_.border);
  }

  const Stencil& job_;
  const T fill_;
  const i64 slices_, lines_, pitch_;
  std::vector<i64> held_;
  T* rows_;
};

}  // namespace stoker::filters
