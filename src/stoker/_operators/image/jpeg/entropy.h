// Huffman decoding of a sequential JPEG scan whose byte stuffing is gone, stored as 32-bit words, high bit first.
// A restart marker is kept as sixteen one bits, which no table may use as a code.
#pragma once
#include "_operators/image/jpeg/device_job.h"
#include "_operators/image/jpeg/symbol.h"

namespace stoker {

// A table is indexed by the next ten bits. Longer codes are rare, so nearly all lie among the last few 16-bit patterns,
// and each of those has an entry too.
constexpr i32 kLookupBits = 10, kLongPatterns = 320, kFirstLongPattern = 0x10000 - kLongPatterns;
constexpr i32 kPrefixes = kFirstLongPattern >> (16 - kLookupBits), kTableEntries = kPrefixes + kLongPatterns;

// The signed value that follows the code at the top of `window`.
STOKER_SHARED i32 symbol_value(Symbol symbol, u32 window) {
  u32 size = symbol_value_bits(symbol), mask = (1u << size) - 1, bits = window >> (0 - symbol) % 32 & mask;
  return bits > mask / 2 ? i32(bits) : i32(bits) - i32(mask);
}

// Decodes any code, slowly.
struct CodeBook {
  u16 by_rank[256];
  u16 limit[18];      // the first 16-bit pattern past the codes of each length
  u16 rank_base[18];  // added to a code of that length, gives its rank

  STOKER_SHARED Symbol search(u32 pattern) const {
    i32 length = 1;
    for (i32 step = 8; step; step /= 2) length += pattern >= limit[length + step - 1] ? step : 0;
    return pattern >= limit[16] ? 0 : by_rank[((pattern >> (16 - length)) + rank_base[length]) & 255];
  }

  // Building takes two stages, so that threads can share the second. `counts` is the table as the file holds it.
  STOKER_SHARED void set_limits(const u8* counts) {
    for (u32 length = 1, code = 0, rank = 0; length <= 16; length++, code *= 2) {
      rank_base[length] = u16(rank - code);
      code += counts[length - 1];
      rank += counts[length - 1];
      limit[length] = u16(code << (16 - length));
    }
  }
  STOKER_SHARED void set_rank(u32 rank, const u8* counts, bool is_dc) {
    u32 length = 0;
    for (u32 seen = 0; length < 17 && seen <= rank; length++) seen += length < 16 ? counts[length] : 256;
    by_rank[rank] = length > 16 ? 0 : u16(make_symbol(length, counts[16 + rank], is_dc));
  }
  STOKER_SHARED Symbol short_code(u32 prefix) const {
    u32 pattern = prefix << (16 - kLookupBits);
    return pattern < limit[kLookupBits] ? search(pattern) : 0;
  }
};

// The coefficients whose codes lie within `prefix`, as one symbol without a value.
STOKER_SHARED Symbol join_symbols(const u16* short_codes, u32 prefix) {
  const Symbol first = short_codes[prefix];
  u32 bits = symbol_bits(first), advance = symbol_advance(first);
  while (bits < kLookupBits) {
    const Symbol next = short_codes[prefix << bits & ((1 << kLookupBits) - 1)];
    const bool is_whole = next && bits + symbol_bits(next) - symbol_value_bits(next) <= kLookupBits;
    if (!is_whole || advance + symbol_advance(next) >= kEndOfBlock) break;
    bits += symbol_bits(next), advance += symbol_advance(next);
  }
  return bits | advance << 9;
}

// Finds a code without a branch. Gives zero for the few that only the CodeBook knows.
struct alignas(16) HuffmanTable {
  u32 entries[kTableEntries];  // a symbol, and above it the same joined with those that follow

  STOKER_SHARED u32 entry(u32 window) const {
    return entries[greater<i32>(window >> (32 - kLookupBits), (window >> 16) - (kFirstLongPattern - kPrefixes))];
  }
  STOKER_SHARED Symbol lookup(u32 window) const { return u16(entry(window)); }

  // For passing over coefficients: several symbols at once, unless the block might end among them.
  STOKER_SHARED Symbol lookup_joined(u32 window, u32 zigzag) const {
    const u32 both = entry(window);
    return zigzag + symbol_advance(both >> 16) < 64 ? both >> 16 : both & 0xffff;
  }
};

// Two for DC, and then two for AC.
struct ScanTables {
  HuffmanTable tables[4];
  CodeBook books[4];
};
static_assert(sizeof(ScanTables) == kScanTablesBytes);

STOKER_SHARED u32 bits_from(u32 high, u32 low, u32 position) {
#ifdef __CUDACC__
  return __funnelshift_l(low, high, position);
#else
  return u32((u64(high) << 32 | low) << position % 32 >> 32);
#endif
}

STOKER_SHARED u32 window_at(const u32* words, u32 position) {
  return bits_from(words[position / 32], words[position / 32 + 1], position);
}

// Keeps the words after its window too, so that their loads overlap the look-up of a symbol.
class BitReader {
 public:
  STOKER_SHARED BitReader(const u32* words, u32 position)
      : words_(words + position / 32), origin_(position & ~31), offset_(position % 32) {
    window_ = window_at(words_, offset_), high_ = words_[1], low_ = words_[2];
  }

  STOKER_SHARED u32 position() const { return origin_ + offset_; }
  STOKER_SHARED u32 window() const { return window_; }
  // A plain count of at most 31 bits is a symbol too.
  STOKER_SHARED void skip(Symbol symbol) {
    window_ = bits_from(window_, bits_from(high_, low_, offset_), symbol);
    offset_ += symbol_bits(symbol);
    const u32* word = words_ + offset_ / 32;
    high_ = word[1], low_ = word[2];
  }

 private:
  const u32* words_;
  u32 origin_, offset_, window_, high_, low_;
};

// Writes the AC coefficients of the block at the reader's position, in zig-zag order. `values[64]` takes the rest.
STOKER_SHARED void read_coefficients(BitReader reader, const HuffmanTable& table, const CodeBook& book, i16* values) {
  u32 last = 0;
  auto take = [&](Symbol symbol) {
    last += symbol_advance(symbol);
    values[symbol ? lesser(last, 64u) : 64] = i16(symbol_value(symbol, reader.window()));
    reader.skip(symbol);
  };
  for (Symbol symbol; last < 63; take(symbol)) {
    do take(symbol = table.lookup(reader.window()));
    while (symbol && last < 63);
    if (symbol || !(symbol = book.search(reader.window() >> 16))) return;
  }
}

}  // namespace stoker
