// Huffman decoding shaped for a superscalar CPU: a symbol costs one load and one shift on the critical path.
#pragma once
#include <algorithm>

#include "_operators/image/jpeg/layout.h"
#include "_operators/image/jpeg/symbol.h"
#include "avx2.h"

namespace stoker {

class BitBuffer {
 public:
  BitBuffer(const u8* bytes) : next_(bytes) {}

  // Makes at least 56 bits ready: two symbols, since values of over 12 bits are refused.
  STOKER_AVX2_INLINE void refill() {
    u64 word;
    memcpy(&word, next_, 8);
    bits_ |= __builtin_bswap64(word) >> count_;
    next_ += (63 - count_) >> 3;
    count_ |= 56;
  }
  STOKER_AVX2_INLINE u64 peek(u32 count) const { return bits_ >> (-count & 63); }
  STOKER_AVX2_INLINE void drop(u32 count) { bits_ <<= count, count_ -= count; }
  i64 bits_from(const u8* bytes) const { return 8 * (next_ - bytes) - i64(count_); }

 private:
  const u8* next_;
  u64 bits_ = 0, count_ = 0;
};

struct Code {
  u8 bits;  // with the value's; zero if the code is longer than the table's index
  u8 advance;
  u16 value_mask;
};

constexpr u8 kBadCode = kEndOfBlock + 1;  // an advance that overflows any block

template <i32 kBits>
class CodeTable {
 public:
  void build(const u8* counts, bool is_dc) {
    const u8* bytes = counts + 16;
    Code* next = short_codes_;
    for (u32 length = 1, code = 0, rank = 0; length <= 16; length++, code *= 2) {
      rank_base_[length] = u16(rank - code);
      for (u32 i = 0; i < counts[length - 1]; i++, rank++, code++) {
        const Symbol symbol = make_symbol(length, bytes[rank], is_dc);
        const u32 size = symbol_value_bits(symbol);
        by_rank_[rank] = size > 12 ? Code{1, kBadCode, 0}
                                   : Code{u8(length + size), u8(symbol_advance(symbol)), u16((1 << size) - 1)};
        if (length <= kBits) next = std::fill_n(next, 1 << (kBits - length), by_rank_[rank]);
      }
      limit_[length] = code << (16 - length);
    }
    std::fill(next, short_codes_ + (1 << kBits), Code{});
  }

  const Code& short_code(u32 prefix) const { return short_codes_[prefix]; }

  STOKER_AVX2_INLINE const Code& next(const BitBuffer& buffer) const {
    const Code& code = short_codes_[buffer.peek(kBits)];
    if (__builtin_expect(code.bits, 1)) return code;
    static constexpr Code kNoSuchCode = {1, kBadCode, 0};
    u32 pattern = u32(buffer.peek(16)), length = kBits + 1;
    for (i32 i = kBits + 1; i <= 16; i++) length += pattern >= limit_[i];
    return length > 16 ? kNoSuchCode : by_rank_[u8((pattern >> (16 - length)) + rank_base_[length])];
  }

 private:
  Code short_codes_[1 << kBits], by_rank_[256];
  u32 limit_[17];
  u16 rank_base_[17];
};

STOKER_AVX2_INLINE i32 take_value(BitBuffer& buffer, const Code& code) {
  const i32 mask = code.value_mask, bits = i32(buffer.peek(code.bits)) & mask;
  buffer.drop(code.bits);
  return bits - (mask & (2 * bits - mask) >> 31);
}

using DcTable = CodeTable<8>;

class AcTable {
 public:
  // Strides take about as long to build as a hundred blocks take to step over.
  void build(const u8* counts, bool with_strides) {
    codes_.build(counts, false);
    has_strides_ = with_strides;
    if (with_strides) fill_strides(strides_, 0, 0);
  }

  // Both return whether the block was sound. `places` maps a zig-zag index, plus one, to an offset in `block`.
  STOKER_AVX2_INLINE bool read_block(BitBuffer& buffer, i16* block, const u8* places) const {
    for (u32 zigzag = 1;; buffer.refill()) {
      for (i32 i = 0; i < 2; i++) {
        const Code& code = codes_.next(buffer);
        zigzag += code.advance;
        block[places[zigzag]] = i16(take_value(buffer, code));
        if (zigzag >= 64) return ended_soundly(zigzag, code);
      }
    }
  }

  STOKER_AVX2_INLINE bool skip_block(BitBuffer& buffer) const {
    for (u32 zigzag = 1;; buffer.refill()) {
      for (i32 i = 0; i < 2; i++) {
        if (has_strides_) {
          const Stride stride = strides_[buffer.peek(kBits)];
          const u32 reached = zigzag + stride.advance;
          if (reached < 64) {
            buffer.drop(stride.bits), zigzag = reached;
            continue;
          }
          if (reached - kEndsBlock < 64) return buffer.drop(stride.bits), true;
        }
        const Code& code = codes_.next(buffer);
        buffer.drop(code.bits), zigzag += code.advance;
        if (zigzag >= 64) return ended_soundly(zigzag, code);
      }
    }
  }

 private:
  static constexpr i32 kBits = 11;
  static constexpr u32 kEndsBlock = 128;

  // All the symbols whose codes lie within an index. The last may be the end of the block, which adds kEndsBlock.
  struct Stride {
    u8 bits, advance;
  };

  static bool ended_soundly(u32 zigzag, const Code& last) { return zigzag == 64 || last.advance == kEndOfBlock; }

  // The entries of all the indices that begin with some symbols, which take `bits` and move on by `advance`.
  STOKER_AVX2 void fill_strides(Stride* entries, u32 bits, u32 advance) {
    const u32 room = kBits - bits;
    const Stride so_far = {u8(bits), u8(bits ? advance : 64)};
    for (u32 index = 0, span; index < 1u << room; index += span) {
      const Code& code = codes_.short_code(index << bits);
      const u32 length = code.bits - __builtin_popcount(code.value_mask), reached = advance + code.advance;
      Stride* first = entries + index;
      if (!code.bits || length > room) return std::fill(first, entries + (1 << room), so_far);  // later ones are longer
      span = code.advance == kBadCode ? 1 : 1 << (room - length);
      if (code.advance == kEndOfBlock) {
        std::fill_n(first, span, Stride{u8(bits + code.bits), u8(advance + kEndsBlock)});
      } else if (reached >= 64 || code.bits >= room) {
        std::fill_n(first, span, reached >= 64 ? so_far : Stride{u8(bits + code.bits), u8(reached)});
      } else {  // what follows is the same whatever the symbol's value
        fill_strides(first, bits + code.bits, reached);
        for (u32 done = 1 << (room - code.bits); done < span; done *= 2) std::copy_n(first, done, first + done);
      }
    }
  }

  CodeTable<kBits> codes_;
  Stride strides_[1 << kBits];
  bool has_strides_;
};

}  // namespace stoker
