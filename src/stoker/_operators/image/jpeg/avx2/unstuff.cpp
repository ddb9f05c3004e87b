#include "_operators/image/jpeg/avx2/stages.h"
#include "avx2.h"
#include "scratch.h"

#ifdef STOKER_HAS_AVX2

namespace stoker {
namespace {

constexpr i64 kLongestMcuBytes = 10 * 64 * 4;

// Copies up to and including the next 0xFF, and says whether there was one.
STOKER_AVX2_INLINE bool copy_through_escape(const u8*& from, const u8* end, u8*& to) {
  for (; end - from >= 64; from += 64, to += 64) {
    const __m256i first = load(from), second = load(from + 32), escape = _mm256_set1_epi8(-1);
    put(to, first), put(to + 32, second);
    u64 found = u32(_mm256_movemask_epi8(_mm256_cmpeq_epi8(first, escape))) |
                u64(u32(_mm256_movemask_epi8(_mm256_cmpeq_epi8(second, escape)))) << 32;
    if (found) return from += __builtin_ctzll(found) + 1, to += __builtin_ctzll(found) + 1, true;
  }
  while (from < end) {
    if ((*to++ = *from++) == 0xff) return true;
  }
  return false;
}

STOKER_AVX2 Scan unstuff_with_avx2(const u8* from, const u8* end) {
  thread_local Scratch scratch;
  thread_local std::vector<i64> ends;
  ends.clear();
  u8 *const bytes = scratch.reserve(end - from + kLongestMcuBytes), *to = bytes;
  // `end` is the end marker, so a byte follows every 0xFF. Any marker but the expected restart ends the scan.
  while (copy_through_escape(from, end, to)) {
    const u8 second = *from++;
    if (second == 0) continue;
    to--;
    if (second != 0xd0 + ends.size() % 8) break;
    ends.push_back(to - bytes);
  }
  ends.push_back(to - bytes);
  memset(to, 0, kLongestMcuBytes);
  return {bytes, ends};
}

}  // namespace

Scan unstuff(const u8* begin, const u8* end) { return unstuff_with_avx2(begin, end); }

}  // namespace stoker

#endif
