// Whatever a header says that the decoders will trust must lie in the file.
#include <initializer_list>

#include "_operators/image/jpeg/header.cpp"
#include "_operators/image/jpeg/scan_layout.cpp"
#include "input.h"

using namespace stoker;

FUZZ_TARGET(data, size) {
  const JpegHeader header = parse_jpeg_header(data, size);
  if (header.route == kNotJpeg) return;
  REQUIRE(header.height > 0 && header.width > 0 && header.orientation >= 1 && header.orientation <= 8);
  REQUIRE(header.scan_begin > 0 && header.scan_begin <= size);
  if (header.route != kDeviceJpeg) return;
  REQUIRE(header.scan_begin <= header.scan_end && header.scan_end + 2 <= size);
  for (i32 c = 0; c < header.components; c++) {
    const JpegComponent& component = header.component[c];
    REQUIRE(component.quant_at > 0 && component.quant_at + 64 * component.quant_bytes <= header.scan_begin);
    REQUIRE(component.dc_slot / 2 == 0 && component.ac_slot / 2 == 1);
    for (i32 slot : {component.dc_slot, component.ac_slot}) {
      i32 end = header.huffman_at[slot] + 16;
      for (i32 i = 0; i < 16; i++) end += data[header.huffman_at[slot] + i];
      REQUIRE(header.huffman_at[slot] > 0 && end <= header.scan_begin);
    }
  }
  const ScanLayout layout = lay_out_scan(header, {0, 0, header.height, header.width}, kRgb);
  REQUIRE(layout.blocks_per_mcu <= 10 && layout.needed_blocks == layout.total_blocks);
}
