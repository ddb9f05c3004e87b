#include "_operators/filters/floats.h"

#include <algorithm>

namespace stoker::filters {
namespace {

#ifdef STOKER_HAS_AVX2
// These two give how many elements they took.
STOKER_AVX2 i64 read_bytes(const u8* from, i64 count, float* to) {
  i64 i = 0;
  for (; i + 8 <= count; i += 8) read_vector(from + i, *reinterpret_cast<Floats*>(to + i));
  return i;
}

STOKER_AVX2 i64 write_bytes(const float* from, i64 count, u8* to) {
  i64 i = 0;
  for (; i + 32 <= count; i += 32) write_vectors(reinterpret_cast<const Floats*>(from + i), to + i);
  return i;
}
#endif

template <class From, class To>
void convert_run(const From* from, i64 begin, i64 end, To* to) {
  vectorized(
      [=] { std::transform(from + begin, from + end, to + begin, [](From value) { return convert<To>(value); }); });
}

}  // namespace

void read_floats(Address base, i32 type, i64 first, i64 count, float* to) {
  i64 done = 0;
#ifdef STOKER_HAS_AVX2
  if (type == kU8 && instruction_set >= kAvx2) done = read_bytes(at<u8>(base) + first, count, to);
#endif
  with_type(type, [&](auto tag) { convert_run(at<const decltype(tag)>(base) + first, done, count, to); });
}

void write_floats(const float* from, Address base, i32 type, i64 first, i64 count) {
  i64 done = 0;
#ifdef STOKER_HAS_AVX2
  if (type == kU8 && instruction_set >= kAvx2) done = write_bytes(from, count, at<u8>(base) + first);
#endif
  with_type(type, [&](auto tag) { convert_run(from, done, count, at<decltype(tag)>(base) + first); });
}

}  // namespace stoker::filters
