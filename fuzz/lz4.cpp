// The CPU's vector moves against moving byte by byte. The first two bytes give the size of the output.
#include "input.h"
#include "unbound.h"
// clang-format off: after unbound.h
#include "_operators/arrays/lz4.cpp"
// clang-format on

using namespace stoker;

struct ByteMover {
  void copy(u8* to, const u8* from, i64 count, i64) const {
    for (i64 i = 0; i < count; i++) to[i] = from[i];
  }
  void repeat(u8* to, i64 distance, i64 count, i64) const { copy(to, to - distance, count, 0); }
};

FUZZ_TARGET(data, size) {
  if (size < 2) return;
  const i64 room = data[0] | data[1] << 8;
  const Block source(data + 2, size - 2), fast(room), plain(room);
  const InflateStatus status = inflate_block({source.address(), fast.address(), size - 2, room}, VectorMover());
  REQUIRE(status == inflate_block({source.address(), plain.address(), size - 2, room}, ByteMover()));
  REQUIRE(status != kInflated || !memcmp(fast.data(), plain.data(), room));
}
