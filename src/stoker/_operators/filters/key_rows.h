// What the CPU's median and maximum share: rows of the keys of rank.h, and vectors of them.
#pragma once
#include <algorithm>

#include "_operators/filters/rank.h"
#include "_operators/filters/rows.h"

namespace stoker::filters {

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

// A struct, so that `lesser` and `greater` can be overloaded.
template <class Key>
struct Vector {
  typedef Key Lanes __attribute__((vector_size(32), aligned(1)));
  Lanes lanes;

  friend Vector lesser(const Vector& a, const Vector& b) { return {a.lanes < b.lanes ? a.lanes : b.lanes}; }
  friend Vector greater(const Vector& a, const Vector& b) { return {a.lanes > b.lanes ? a.lanes : b.lanes}; }
};

}  // namespace stoker::filters
