#include "reverse.h"

#include <array>

#include "avx2.h"
#include "rows.h"

namespace stoker {
namespace {

#ifdef STOKER_HAS_AVX2
constexpr i64 kShuffled = 16;  // bytes

// For each size of pixel, the order of bytes that mirrors the pixels that end a vector, and puts them at its start.
constexpr auto kOrders = [] {
  std::array<std::array<u8, kShuffled>, kShuffled + 1> orders{};
  for (i64 size = 1; size <= kShuffled; size++)
    for (i64 i = 0; i < kShuffled / size * size; i++) orders[size][i] = kShuffled - (i / size + 1) * size + i % size;
  return orders;
}();

// The processor does not foresee rows that are read backwards, so a later one is fetched meanwhile.
STOKER_AVX2 void reverse_bytes(u8* to, const u8* end, const u8* later, i64 bytes, i32 size) {
  const __m128i order = load_half(kOrders[size].data());
  const i64 step = i32(kShuffled) / size * size;
  i64 done = 0;
#pragma GCC unroll 2
  for (i64 count = 4; count; count /= 4) {
    while (done + (count - 1) * step + kShuffled <= bytes) {
      __builtin_prefetch(later + done), __builtin_prefetch(to + done + 2048);
      for (i64 i = 0; i < count; i++, done += step)
        put_half(to + done, _mm_shuffle_epi8(load_half(end - done - kShuffled), order));
    }
  }
  for (i64 i = 0; done + i < bytes; i++) to[done + i] = end[kOrders[size][i] - done - kShuffled];
}
#endif

}  // namespace

void reverse_pixels(Address to, Address from, i64 pitch, i64 pixels, i64 channels, i32 type) {
  const i64 element = type_size(type), size = channels * element, bytes = pixels * size;
  if (bytes <= 0) return;
#ifdef STOKER_HAS_AVX2
  if (instruction_set >= kAvx2 && size <= kShuffled)
    return reverse_bytes(at<u8>(to), at<const u8>(from + bytes), at<const u8>(from + 2 * pitch), bytes, size);
#endif
  for (i64 offset = 0; offset < size; offset += element)
    convert_row({to + offset, type, channels}, {from + bytes - size + offset, type, -channels}, pixels);
}

}  // namespace stoker
