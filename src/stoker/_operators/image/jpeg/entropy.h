// Huffman decoding of a sequential JPEG scan whose byte stuffing is gone, stored as 32-bit words, high bit first.
// A restart marker is kept as sixteen one bits, which no table may use as a code.
#pragma once
#include "_operators/image/jpeg/device_job.h"
#include "_operators/image/jpeg/symbol.h"

namespace stoker {

constexpr i32 kLookupBits = 10;
constexpr u32 kFirstLongCode = 0x10000 - 384;  // long codes are rare, so nearly all lie in the last few 16-bit patterns

// The signed value that follows the code at the top of `window`.
STOKER_SHARED i32 symbol_value(Symbol symbol, u32 window) {
  u32 size = symbol_value_bits(symbol), mask = (1u << size) - 1, bits = window >> (32 - symbol_bits(symbol)) & mask;
  return bits > mask / 2 ? i32(bits) : i32(bits) - i32(mask);
}

// Decodes any code, slowly.
struct CodeBook {
  u16 by_rank[256];
  u16 limit[18];      // the first 16-bit pattern past the codes of each length
  u16 rank_base[18];  // added to a code of that length, gives its rank

  STOKER_SHARED Symbol search(u32 pattern, i32 shortest) const {
    i32 length = shortest;
    STOKER_UNROLL
    for (i32 i = shortest; i <= 16; i++) length += pattern >= limit[i];
    return length > 16 ? 0 : by_rank[((pattern >> (16 - length)) + rank_base[length]) & 255];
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
    return pattern < limit[kLookupBits] ? search(pattern, 1) : 0;
  }
};

// All the AC symbols of one block whose codes lie within `prefix`, as one symbol without a value.
STOKER_SHARED Symbol join_symbols(const u16* short_codes, u32 prefix) {
  u32 bits = 0, advance = 0;
  while (bits < kLookupBits && advance < kEndOfBlock) {
    const Symbol next = short_codes[prefix << bits & ((1 << kLookupBits) - 1)];
    const bool is_whole = next && bits + symbol_bits(next) - symbol_value_bits(next) <= kLookupBits;
    if (!is_whole || advance + symbol_advance(next) % kEndOfBlock >= kEndOfBlock) break;
    bits += symbol_bits(next), advance += symbol_advance(next);
  }
  return bits | advance << 9;
}

struct alignas(16) HuffmanTable {
  u32 short_codes[1 << kLookupBits];  // a symbol, and above it the same joined with those that follow
  u16 long_codes[0x10000 - kFirstLongCode];
  CodeBook book;

  STOKER_SHARED Symbol long_code(u32 window) const {
    const u32 pattern = window >> 16;
    return pattern >= kFirstLongCode ? long_codes[pattern - kFirstLongCode] : book.search(pattern, kLookupBits + 1);
  }

  STOKER_SHARED Symbol lookup(u32 window) const {
    const Symbol symbol = u16(short_codes[window >> (32 - kLookupBits)]);
    return symbol ? symbol : long_code(window);
  }

  // For passing over coefficients: several symbols at once, unless the block might end among them.
  STOKER_SHARED Symbol lookup_joined(u32 window, u32 zigzag) const {
    const u32 both = short_codes[window >> (32 - kLookupBits)];
    if (!both) return long_code(window);
    return i32((zigzag << 25) + (both & 0x7fffffff)) < 0 ? both & 0xffff : both >> 16;
  }
};

static_assert(sizeof(HuffmanTable) == kHuffmanTableBytes);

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

// Keeps one word more than it needs, so that no symbol waits for a load.
class BitReader {
 public:
  STOKER_SHARED BitReader(const u32* words, u32 position) : word_(words + position / 32), position_(position) {
    high_ = word_[0], low_ = word_[1], next_ = word_[2];
  }

  STOKER_SHARED u32 position() const { return position_; }
  STOKER_SHARED u32 window() const { return bits_from(high_, low_, position_); }
  // At most 31 bits.
  STOKER_SHARED void skip(u32 bits) {
    u32 moved = position_ + bits;
    if ((moved ^ position_) & 32) high_ = low_, low_ = next_, next_ = (++word_)[2];
    position_ = moved;
  }

 private:
  const u32* word_;
  u32 position_, high_, low_, next_;
};

// Calls `put(zigzag index, value)` for the AC coefficients of the block at the reader's position.
template <class Put>
STOKER_SHARED void read_coefficients(BitReader reader, const HuffmanTable& table, Put put) {
  for (u32 zigzag = 1; zigzag < 64;) {
    u32 window = reader.window();
    Symbol symbol = table.lookup(window);
    if (!symbol) return;
    reader.skip(symbol_bits(symbol));
    zigzag += symbol_advance(symbol);
    if (symbol_value_bits(symbol)) put(lesser(zigzag - 1, 63u), symbol_value(symbol, window));
  }
}

}  // namespace stoker
