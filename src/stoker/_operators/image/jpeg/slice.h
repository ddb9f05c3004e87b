// The two passes over one slice of a scan: counting its blocks from any state, and recording them from the true one.
#pragma once
#include "_operators/image/jpeg/device_job.h"
#include "_operators/image/jpeg/entropy.h"

namespace stoker {

// Everything a decoder needs to carry on: bit position, place in the table pattern, and zig-zag index.
using ScanState = u32;
constexpr u32 kStatePositionShift = 10;
STOKER_SHARED ScanState state_at(u32 position) { return position << kStatePositionShift; }
STOKER_SHARED u32 position_of(ScanState state) { return state >> kStatePositionShift; }

// Positions count from `words`.
struct ScanText {
  const u32* words;
  const HuffmanTable* tables;
  const CodeBook* books;
  TablePattern pattern;
};

struct BlockCount {
  u32 started = 0;
  bool met_marker = false;
};

STOKER_SHARED void skip_marker(BitReader& reader) { reader.skip(16 + (0 - reader.position()) % 8); }

// Decodes from `state` to a symbol that starts at or after `limit`, and before any further block. A round takes as long
// as one thread takes over this loop, so it has no branch but the one that ends it.
STOKER_SHARED ScanState walk(const ScanText& text, ScanState state, u32 limit, BlockCount& blocks) {
  // Places count up to zero, so that one comparison wraps them round. A shift looks only at their last five bits.
  const u32 first_place = 0 - 2 * text.pattern.period;
  const u32 dc_slots = text.pattern.dc_slots << first_place % 32, ac_slots = text.pattern.ac_slots << first_place % 32;
  u32 place = first_place + (state >> 6 & 15) * 2, zigzag = state & 63, ended_blocks = 0;
  i32 slot = 0;
  // Moving the pointer keeps it in a register; the address of shared memory is slow to work out afresh.
  const HuffmanTable* table = text.tables;
  BitReader reader(text.words, position_of(state));
  auto turn_to = [&](i32 next_slot) { table += next_slot - slot, slot = next_slot; };
  auto find_table = [&] { turn_to((zigzag ? ac_slots : dc_slots) >> place % 32 & 3); };
  auto take = [&](Symbol symbol) {
    reader.skip(symbol);
    zigzag += symbol_advance(symbol);
    const bool ended = zigzag >= 64;
    place = ended ? greater(place + 2, first_place) : place, zigzag = ended ? 0 : zigzag, ended_blocks += ended;
    turn_to((ended ? dc_slots : ac_slots) >> place % 32 & 3);
  };
  find_table();
  while (reader.position() < limit) {
    Symbol symbol;
    do take(symbol = table->lookup_joined(reader.window(), zigzag));
    while (symbol && reader.position() < limit);
    if (symbol) break;
    find_table();
    if ((symbol = text.books[slot].search(reader.window() >> 16))) {
      take(symbol);
    } else {
      skip_marker(reader);
      blocks.met_marker = true;
      ended_blocks += zigzag > 0, place = first_place, zigzag = 0;
      find_table();
    }
  }
  blocks.started += ended_blocks + (zigzag > 0) - ((state & 63) > 0);
  return state_at(reader.position()) | (place - first_place) / 2 << 6 | zigzag;
}

// A flat area repeats one short MCU, and so has the most symbols to a slice. Once a decoder has come round to the same
// state there, it skips as many whole turns as the bits repeat.
STOKER_SHARED ScanState skip_flat_area(const ScanText& text, ScanState state, u32 limit, BlockCount& blocks) {
  constexpr u32 kLongestTurn = 32;
  u32 begin = position_of(state);
  if (begin + 6 * kLongestTurn > limit) return state;
  const u32 first_bits = window_at(text.words, begin), next_bits = window_at(text.words, begin + 32);
  bool repeats = first_bits == next_bits;
  STOKER_UNROLL
  for (u32 turn = kLongestTurn / 2; turn < kLongestTurn; turn++)
    repeats |= bits_from(first_bits, next_bits, turn) == first_bits;
  if (!repeats) return state;

  state = walk(text, state, begin + kLongestTurn, blocks);  // a guess must first fall into its cycle
  begin = position_of(state);
  BlockCount trial;
  ScanState reached = state;
  u32 turn = 0;
  do {
    reached = walk(text, reached, begin + turn + 1, trial);
    turn = position_of(reached) - begin;
  } while (reached != state + state_at(turn) && turn <= kLongestTurn);
  if (turn > kLongestTurn || trial.met_marker) return state;
  u32 same = 0;
  while (begin + turn + same + 32 <= limit &&
         window_at(text.words, begin + same) == window_at(text.words, begin + turn + same))
    same += 32;
  const u32 turns = 1 + same / turn;
  blocks.started += turns * trial.started;
  return state + state_at(turns * turn);
}

struct SliceRecord {
  DcSums dc = 0;
  bool damaged = false, complete = false;
};

// Writes the entries of the blocks that start before `limit`, of which `block` is the first, and checks them against
// the header. `origin` is where `text` lies in the stream, and `end` is where the stream ends in `text`.
STOKER_SHARED SliceRecord record_blocks(const DeviceJpeg& job, const ScanText& text, ScanState state, u32 limit,
                                        i32 block, u32 origin, u32 end) {
  const ScanLayout& layout = job.layout;
  const i32 total = layout.total_blocks, span = job.header.restart_interval * layout.blocks_per_mcu;
  const u32 places = 2 * layout.blocks_per_mcu, components = layout.block_components;
  const u32 first_needed = layout.first_needed_block, needed = layout.needed_blocks;
  u64* entries = at<u64>(job.entries);
  i32 restart_block = span ? greater(ceil_div(block, span), 1) * span : -1;
  u32 zigzag = state & 63, place = 2 * (block - (zigzag > 0)) % places;
  BitReader reader(text.words, position_of(state));
  SliceRecord record;
  // What follows the last block may be anything.
  while (reader.position() < limit && block - (zigzag > 0) < total) {
    if (zigzag == 0) {
      const u32 position = reader.position(), window = reader.window();
      const u32 slot = text.pattern.dc_slots >> place & 3;
      Symbol symbol = text.tables[slot].lookup(window);
      if (!symbol && !(symbol = text.books[slot].search(window >> 16))) {
        record.damaged |= window >> 16 != 0xffff || block != restart_block;
        if (record.damaged) break;
        skip_marker(reader);
        continue;
      }
      if (block == restart_block) {
        record.damaged |= position % 8 || position < 16 || window_at(text.words, position - 16) >> 16 != 0xffff;
        restart_block += span;
        record.dc = kDcRestarted;
      }
      const u32 lane = (components >> place & 3) * 21;
      record.dc = add_dc(record.dc, u64(u16(symbol_value(symbol, window))) << lane);
      if (block - first_needed < needed) {
        const BlockEntry entry = {origin + position, u16(record.dc >> lane), u8(symbol_bits(symbol)),
                                  u8(record.dc >> 63)};
        entries[block - first_needed] = bit_cast<u64>(entry);
      }
      reader.skip(symbol);
      block++, zigzag = 1;
    }
    const u32 slot = text.pattern.ac_slots >> place & 3;
    Symbol symbol;
    do {
      symbol = text.tables[slot].lookup_joined(reader.window(), zigzag);
      reader.skip(symbol), zigzag += symbol_advance(symbol);
    } while (symbol && zigzag < 64 && reader.position() < limit);
    if (!symbol) {
      symbol = text.books[slot].search(reader.window() >> 16);
      reader.skip(symbol), zigzag += symbol_advance(symbol);
    }
    record.damaged |= !symbol || (zigzag > 64 && symbol_advance(symbol) < kEndOfBlock);
    if (record.damaged) break;
    if (zigzag < 64) continue;
    record.complete = block == total && reader.position() <= end;
    place = place + 2 == places ? 0 : place + 2;
    zigzag = 0;
  }
  return record;
}

}  // namespace stoker
