// How a sequential scan orders its blocks, and which of them a region needs.
#pragma once
#include "_operators/image/jpeg/entropy.h"
#include "_operators/image/jpeg/pixels.h"

namespace stoker {

struct ScanLayout {
  Plane plane[3];
  i32 planes;  // how many components the output needs
  TablePattern pattern;
  u32 block_components;  // two bits for each block of an MCU
  i32 blocks_per_mcu, mcus_across, total_blocks;
  i32 first_needed_block, needed_blocks;  // whole rows of MCUs
};

}  // namespace stoker
