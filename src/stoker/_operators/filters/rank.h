// The largest or the middle value in a window. Values are compared as unsigned keys, so only their size matters.
#pragma once
#include "_operators/filters/stencil.h"

namespace stoker::filters {

// Which bits are flipped depends on the sign, and both choices treat the sign bit alike.
template <class Key>
struct Keys {
  static constexpr i32 kSign = 8 * sizeof(Key) - 1;
  Key if_positive, if_negative;

  STOKER_SHARED Keys(const Stencil& job) : if_positive(Key(job.flips[0])), if_negative(Key(job.flips[1])) {}
  STOKER_SHARED Key to_key(Key bits) const { return bits ^ (bits >> kSign ? if_negative : if_positive); }
  STOKER_SHARED Key to_bits(Key key) const { return key ^ ((key ^ if_positive) >> kSign ? if_negative : if_positive); }
};

template <class Visit>
STOKER_SHARED void with_key_type(const Stencil& job, Visit visit) {
  const i32 size = type_size(job.source_type);
  size == 1 ? visit(u8{}) : size == 2 ? visit(u16{}) : size == 4 ? visit(u32{}) : visit(u64{});
}

template <class Key, class Visit>
STOKER_SHARED void visit_window(const Stencil& job, const Site& site, Visit visit) {
  const Keys<Key> keys(job);
  for (i64 y = 0; y < job.window[1]; y++) {
    const i64 row = site.row(job, 0, y);
    for (i64 x = 0; x < job.window[2]; x++)
      visit(keys.to_key(at<const Key>(job.source)[site.element(job, row, site.column(job, x))]));
  }
}

STOKER_SHARED void compute_element(const StencilJob<kMaximum>& job, i64 index) {
  const Site site(job, index);
  with_key_type(job, [&](auto largest) {
    using Key = decltype(largest);
    visit_window<Key>(job, site, [&](Key key) { largest = greater(largest, key); });
    at<Key>(job.output)[index] = Keys<Key>(job).to_bits(largest);
  });
}

// The median is the largest key with at most half of the window below it, and is found a bit at a time.
template <class Key, class VisitWindow>
STOKER_SHARED Key median_by_bits(i32 area, VisitWindow visit_keys) {
  Key median = 0;
  for (Key bit = Key(1) << Keys<Key>::kSign; bit; bit >>= 1) {
    const Key guess = median | bit;
    i32 below = 0;
    visit_keys([&](Key key) { below += key < guess; });
    if (below <= area / 2) median = guess;
  }
  return median;
}

STOKER_SHARED void compute_element(const StencilJob<kMedian>& job, i64 index) {
  const Site site(job, index);
  with_key_type(job, [&](auto tag) {
    using Key = decltype(tag);
    auto visit_keys = [&](auto visit) { visit_window<Key>(job, site, visit); };
    at<Key>(job.output)[index] = Keys<Key>(job).to_bits(median_by_bits<Key>(job.window[1] * job.window[2], visit_keys));
  });
}

}  // namespace stoker::filters
