// Look-up tables and tone curves.
#include <type_traits>
#include <vector>

#include "_operators/color/loops.h"
#include "avx2.h"
#include "bindings/kernel.h"

namespace stoker {
namespace {

#ifdef STOKER_HAS_AVX2
// A shuffle looks up 16 entries, and gives zero for a negative index. So each half of the table is kept as the
// differences between its rows, and a byte collects those of its own row and of the rows before it.
STOKER_AVX2 i64 shuffle_bytes(const u8* table, const u8* source, u8* output, i64 count) {
  __m256i rows[16];
  for (i32 row = 0; row < 16; row++) {
    __m128i before = row % 8 ? load_half(table + 16 * row - 16) : _mm_setzero_si128();
    rows[row] = _mm256_broadcastsi128_si256(_mm_xor_si128(load_half(table + 16 * row), before));
  }
  i64 i = 0;
  for (; i + 32 <= count; i += 32) {
    const __m256i bytes = load(source + i);
    __m256i index = _mm256_and_si256(bytes, _mm256_set1_epi8(127)), low = _mm256_setzero_si256(), high = low;
    for (i32 row = 0; row < 8; row++) {
      low = _mm256_xor_si256(low, _mm256_shuffle_epi8(rows[row], index));
      high = _mm256_xor_si256(high, _mm256_shuffle_epi8(rows[row + 8], index));
      index = _mm256_sub_epi8(index, _mm256_set1_epi8(16));
    }
    put(output + i, _mm256_blendv_epi8(low, high, bytes));
  }
  return i;
}
#endif

// Neighbours often share a level, and one counter would make each wait for the last. So bytes take turns among
// several histograms, of which each sees only one channel.
template <i32 kTurns>
void count_in_turns(const ToneJob& job, u32* histograms) {
  const u8* source = at<const u8>(job.source);
  const i64 size = job.count * job.channels;
  u32 counts[kTurns][kLevels + 8] = {};
  i64 i = 0;
  for (; i + kTurns <= size; i += kTurns) {
    for (i32 turn = 0; turn < kTurns; turn++) counts[turn][source[i + turn]]++;
  }
  for (; i < size; i++) counts[i % kTurns][source[i]]++;
  for (i32 turn = 0; turn < kTurns; turn++) {
    for (i32 level = 0; level < kLevels; level++)
      histograms[turn % job.channels * kLevels + level] += counts[turn][level];
  }
}

void count_levels(const ToneJob& job, u32* histograms) {
  if (job.channels <= 4) return count_in_turns<12>(job, histograms);
  const u8* source = at<const u8>(job.source);
  for (i64 pixel = 0; pixel < job.count; pixel++) {
    for (i32 channel = 0; channel < job.channels; channel++) histograms[channel * kLevels + *source++]++;
  }
}

// `channels` may be a compile-time constant, which unrolls the inner loop.
template <class Count>
void map_channels(const ToneJob job, const u8* __restrict tables, Count channels) {
  const u8* __restrict source = at<const u8>(job.source);
  u8* __restrict output = at<u8>(job.output);
#pragma GCC unroll 4
  for (i64 pixel = 0; pixel < job.count; pixel++) {
    for (i32 channel = 0; channel < channels; channel++) *output++ = tables[channel * kLevels + *source++];
  }
}

}  // namespace

void map_bytes(const u8* table, const u8* source, u8* output, i64 count) {
  i64 i = 0;
#ifdef STOKER_HAS_AVX2
  if (instruction_set >= kAvx2) i = shuffle_bytes(table, source, output, count);
#endif
  for (; i < count; i++) output[i] = table[source[i]];
}

void compute_range(const LookupJob& job, i64 begin, i64 end) {
  if (job.source_type == kU8 && job.entry_size == 1) {
    return map_bytes(at<const u8>(job.table), at<const u8>(job.source) + begin, at<u8>(job.output) + begin,
                     end - begin);
  }
  with_lookup_types(job, [=](auto key, auto entry) {
    using Entry = decltype(entry);
    const auto* __restrict source = at<const decltype(key)>(job.source);
    const Entry* __restrict table = at<const Entry>(job.table);
    Entry* __restrict output = at<Entry>(job.output);
    const i32 keys = job.keys;
    const i64 last = end;
#pragma GCC unroll 8
    for (i64 i = begin; i < last; i++) output[i] = look_up(table, keys, source[i]);
  });
}

void compute_range(const ToneJob& job, i64, i64) {
  std::vector<u32> histograms(needs_histograms(job) ? job.channels * kLevels : 0);
  if (needs_histograms(job)) count_levels(job, histograms.data());
  const i32 table_count = job.curve > kContrast ? job.channels : 1;
  std::vector<u8> tables(table_count * kLevels);
  for (i32 channel = 0; channel < table_count; channel++) {
    make_table(job, histograms.data(), channel, tables.data() + channel * kLevels);
  }
  if (table_count == 1) {
    map_bytes(tables.data(), at<const u8>(job.source), at<u8>(job.output), job.count * job.channels);
  } else if (table_count == 3) {
    map_channels(job, tables.data(), std::integral_constant<i32, 3>());
  } else {
    map_channels(job, tables.data(), job.channels);
  }
}

STOKER_TABLE(LOOKUP_JOB, LookupJob, count, source, output, table, keys, source_type, entry_size);
STOKER_TABLE(TONE_JOB, ToneJob, count, source, output, workspace, channels, curve, amount);

STOKER_BINDINGS(module) {
  bind_elements<LookupJob>(module, "lookup");
  bind_elements<ToneJob>(module, "tone");
}

}  // namespace stoker
