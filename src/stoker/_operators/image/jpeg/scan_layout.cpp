#include "_operators/image/jpeg/header.h"

namespace stoker {
namespace {

bool repeats_every(const TablePattern& pattern, i32 blocks, i32 period) {
  u32 kept = (1u << 2 * (blocks - period)) - 1;
  return blocks % period == 0 && pattern.dc_slots >> 2 * period == (pattern.dc_slots & kept) &&
         pattern.ac_slots >> 2 * period == (pattern.ac_slots & kept);
}

// The first and the last block along an axis that hold the samples for `count` pixels from `first`.
struct BlockRange {
  i32 first, last;
  BlockRange(i32 first_pixel, i32 count, i32 zoom, bool interpolates, i32 samples) {
    i32 margin = interpolates && zoom == 2;
    first = greater((first_pixel - margin) / zoom, 0) / 8;
    last = lesser((first_pixel + count - 1 + margin) / zoom, samples - 1) / 8;
  }
};

}  // namespace

ScanLayout lay_out_scan(const JpegHeader& header, Region stored, i32 format) {
  ScanLayout layout{};
  i32 most_across = 1, most_down = 1;
  for (i32 c = 0; c < header.components; c++) {
    const JpegComponent& component = header.component[c];
    most_across = greater(most_across, component.across), most_down = greater(most_down, component.down);
    for (i32 i = 0; i < component.across * component.down; i++) {
      i32 shift = 2 * layout.blocks_per_mcu++;
      layout.block_components |= c << shift;
      layout.pattern.dc_slots |= component.dc_slot << shift;
      layout.pattern.ac_slots |= component.ac_slot << shift;
    }
  }
  do layout.pattern.period++;
  while (!repeats_every(layout.pattern, layout.blocks_per_mcu, layout.pattern.period));
  layout.mcus_across = ceil_div(header.width, 8 * most_across);
  const i32 row_blocks = layout.mcus_across * layout.blocks_per_mcu;
  layout.total_blocks = ceil_div(header.height, 8 * most_down) * row_blocks;

  layout.planes = format == kGray && header.is_ycbcr ? 1 : header.components;
  i32 first_row = 1 << 30, last_row = 0;
  for (i32 c = 0; c < layout.planes; c++) {
    const JpegComponent& component = header.component[c];
    Plane& plane = layout.plane[c];
    plane.zoom_y = most_down / component.down, plane.zoom_x = most_across / component.across;
    plane.height = ceil_div(header.height, plane.zoom_y), plane.width = ceil_div(header.width, plane.zoom_x);
    BlockRange down(stored.top, stored.height, plane.zoom_y, plane.interpolates(), plane.height);
    BlockRange across(stored.left, stored.width, plane.zoom_x, plane.interpolates(), plane.width);
    plane.top = 8 * down.first, plane.blocks_down = down.last + 1 - down.first;
    plane.left = 8 * across.first, plane.blocks_across = across.last + 1 - across.first;
    first_row = lesser(first_row, down.first / component.down),
    last_row = greater(last_row, down.last / component.down);
  }
  layout.first_needed_block = first_row * row_blocks;
  layout.needed_blocks = (last_row + 1 - first_row) * row_blocks;
  return layout;
}

}  // namespace stoker
