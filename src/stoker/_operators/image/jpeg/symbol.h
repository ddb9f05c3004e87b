// What a Huffman code of a sequential JPEG scan stands for.
#pragma once
#include "_device/portable.h"

namespace stoker {

// A decoded code: bits 0-4 are its length with its value's, 5-8 the value's length, 9-15 the zig-zag advance.
// Zero means that no code matches.
using Symbol = u32;
constexpr u32 kEndOfBlock = 64;  // an advance past any other
STOKER_SHARED u32 symbol_bits(Symbol symbol) { return symbol & 31; }
STOKER_SHARED u32 symbol_value_bits(Symbol symbol) { return symbol >> 5 & 15; }
STOKER_SHARED u32 symbol_advance(Symbol symbol) { return symbol >> 9; }

STOKER_SHARED Symbol make_symbol(u32 length, u32 byte, bool is_dc) {
  u32 size = byte & 15, run = byte >> 4;
  u32 advance = is_dc ? 1 : size || run == 15 ? run + 1 : kEndOfBlock;
  return (length + size) | size << 5 | advance << 9;
}

}  // namespace stoker
