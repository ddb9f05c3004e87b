// Huffman decoding of a sequential JPEG scan whose byte stuffing is gone, stored as 32-bit words, high bit first.
// A restart marker is kept as sixteen one bits, which no table may use as a code.
#pragma once
#include "_device/portable.h"

namespace stoker {

constexpr i32 kLookupBits = 10;

// A decoded code: bits 0-4 are its length with its value's, 5-8 the value's length, 9-15 the zig-zag advance.
// Zero means that no code matches.
using Symbol = u32;
constexpr u32 kEndOfBlock = 100;  // an advance past any overflow
STOKER_SHARED u32 symbol_bits(Symbol symbol) { return symbol & 31; }
STOKER_SHARED u32 symbol_value_bits(Symbol symbol) { return symbol >> 5 & 15; }
STOKER_SHARED u32 symbol_advance(Symbol symbol) { return symbol >> 9; }

STOKER_SHARED Symbol make_symbol(u32 length, u32 byte, bool is_dc) {
  u32 size = byte & 15, run = byte >> 4;
  u32 advance = is_dc ? 1 : size || run == 15 ? run + 1 : kEndOfBlock;
  return (length + size) | size << 5 | advance << 9;
}

// The signed value that follows the code at the top of `window`.
STOKER_SHARED i32 symbol_value(Symbol symbol, u32 window) {
  u32 size = symbol_value_bits(symbol), mask = (1u << size) - 1, bits = window >> (32 - symbol_bits(symbol)) & mask;
  return bits > mask / 2 ? i32(bits) : i32(bits) - i32(mask);
}

struct HuffmanTable {
  u16 short_codes[1 << kLookupBits];
  u16 by_rank[256];
  u16 limit[18];      // the first 16-bit pattern past the codes of each length
  u16 rank_base[18];  // added to a code of that length, gives its rank

  STOKER_SHARED Symbol search(u32 pattern, i32 shortest) const {
    i32 length = shortest;
    STOKER_UNROLL
    for (i32 i = shortest; i <= 16; i++) length += pattern >= limit[i];
    return length > 16 ? 0 : by_rank[((pattern >> (16 - length)) + rank_base[length]) & 255];
  }

  STOKER_SHARED Symbol lookup(u32 window) const {
    Symbol symbol = short_codes[window >> (32 - kLookupBits)];
    return symbol ? symbol : search(window >> 16, kLookupBits + 1);
  }

  // Building takes three stages, so that threads can share the last two. `counts` is the table as the file holds it.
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
  STOKER_SHARED void set_short_code(u32 prefix) {
    u32 pattern = prefix << (16 - kLookupBits);
    short_codes[prefix] = pattern < limit[kLookupBits] ? u16(search(pattern, 1)) : 0;
  }
};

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
  STOKER_SHARED BitReader(const u32* words, u32 position) : words_(words), position_(position) {
    high_ = words[position / 32], low_ = words[position / 32 + 1], next_ = words[position / 32 + 2];
  }

  STOKER_SHARED u32 position() const { return position_; }
  STOKER_SHARED u32 window() const { return bits_from(high_, low_, position_); }
  // At most 31 bits.
  STOKER_SHARED void skip(u32 bits) {
    u32 moved = position_ + bits;
    if ((moved ^ position_) & 32) high_ = low_, low_ = next_, next_ = words_[moved / 32 + 2];
    position_ = moved;
  }

 private:
  const u32* words_;
  u32 position_, high_, low_, next_;
};

// The tables that the blocks of an MCU use, two bits for each block, and after how many blocks that pattern repeats.
// A decoder needs its place only in the pattern, which it finds far sooner than its place in the MCU.
struct TablePattern {
  u32 dc_slots, ac_slots, period;
};

// Everything a decoder needs to carry on: bit position, place in the table pattern, and zig-zag index.
using ScanState = u32;
constexpr u32 kStatePositionShift = 10;
STOKER_SHARED ScanState state_at(u32 position) { return position << kStatePositionShift; }
STOKER_SHARED bool is_inside_block(ScanState state) { return state & 63; }

// Decodes from `state` to the first symbol that starts at or after `limit`, telling `visit` what it meets.
template <class Visitor>
STOKER_SHARED ScanState walk(const u32* words, const HuffmanTable* tables, TablePattern pattern, ScanState state,
                             u32 limit, Visitor& visit) {
  BitReader reader(words, state >> kStatePositionShift);
  u32 place = (state >> 6 & 15) * 2, zigzag = state & 63;
  while (reader.position() < limit) {
    const u32 window = reader.window(), position = reader.position();
    const HuffmanTable& table = tables[(zigzag ? pattern.ac_slots : pattern.dc_slots) >> place & 3];
    Symbol symbol = table.short_codes[window >> (32 - kLookupBits)];
    if (!symbol && !(symbol = table.search(window >> 16, kLookupBits + 1))) {
      visit.marker(window >> 16 == 0xffff);
      reader.skip(16 + (0 - position) % 8);
      place = zigzag = 0;
      continue;
    }
    if (zigzag == 0) visit.block_start(position, symbol, window);
    reader.skip(symbol_bits(symbol));
    zigzag += symbol_advance(symbol);
    // A block that overflows shows that a guess was wrong. Guessing anew that this is the middle of a luma block, where
    // most bits are, falls into step sooner than carrying on.
    const bool ended = zigzag >= 64, overflowed = zigzag > 64 && zigzag < kEndOfBlock;
    const u32 next_place = place + 2 == 2 * pattern.period || overflowed ? 0 : place + 2;
    place = ended ? next_place : place;
    zigzag = overflowed ? 16 : ended ? 0 : zigzag;
    if (overflowed) visit.marker(false);
    if (ended) visit.block_end(reader.position());
  }
  return state_at(reader.position()) | place / 2 << 6 | zigzag;
}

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
