// LZ4's block format: sequences of a token, literal bytes, and a copy of earlier output. The last has no copy.
#pragma once
#include "_device/portable.h"

namespace stoker {

enum InflateStatus : i32 { kInflated, kNotLz4, kOutgrowsShape, kShortOfShape };

struct InflateJob {
  Address source, target;
  i64 source_size, target_size;
  Address status;  // an InflateStatus
};

// A length of 15 goes on in the bytes that follow. Gives false if they run out.
STOKER_SHARED bool extend_length(i64& length, const u8*& from, const u8* end) {
  if (length < 15) return true;
  for (u8 more = 255; more == 255; length += more) {
    if (from == end) return false;
    more = *from++;
  }
  return true;
}

// `Mover` moves the bytes. It may touch up to `room` of them, which is at least `count`.
template <class Mover>
STOKER_SHARED InflateStatus inflate_block(const InflateJob& job, Mover mover) {
  const u8 *from = at<const u8>(job.source), *const from_end = from + job.source_size;
  u8 *const start = at<u8>(job.target), *to = start, *const to_end = start + job.target_size;
  if (!job.source_size) return job.target_size ? kNotLz4 : kInflated;
  for (;;) {
    const u8 token = *from++;
    i64 count = token >> 4;
    if (!extend_length(count, from, from_end) || count > from_end - from) return kNotLz4;
    if (count > to_end - to) return kOutgrowsShape;
    mover.copy(to, from, count, lesser<i64>(to_end - to, from_end - from));
    to += count, from += count;
    if (from == from_end) break;

    if (from_end - from < 2) return kNotLz4;
    const i32 distance = from[0] | from[1] << 8;
    from += 2, count = token & 15;
    if (!extend_length(count, from, from_end) || from == from_end) return kNotLz4;
    if (distance == 0 || distance > to - start) return kNotLz4;
    count += 4;
    if (count > to_end - to) return kOutgrowsShape;
    mover.repeat(to, distance, count, to_end - to);
    to += count;
  }
  return to == to_end ? kInflated : kShortOfShape;
}

}  // namespace stoker
