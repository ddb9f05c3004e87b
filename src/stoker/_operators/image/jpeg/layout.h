// How a sequential scan orders its blocks, and which of them a region needs.
#pragma once
#include "_operators/image/jpeg/pixels.h"

namespace stoker {

// The tables that the blocks of an MCU use, two bits for each block, and after how many blocks that pattern repeats.
// A decoder needs its place only in the pattern, which it finds far sooner than its place in the MCU.
struct TablePattern {
  u32 dc_slots, ac_slots, period;
};

struct ScanLayout {
  Plane plane[3];
  i32 planes;  // how many components the output needs
  TablePattern pattern;
  u32 block_components;  // two bits for each block of an MCU
  i32 blocks_per_mcu, mcus_across, total_blocks;
  i32 first_needed_block, needed_blocks;  // whole rows of MCUs
};

}  // namespace stoker
