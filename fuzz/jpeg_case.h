// An input of the decoders' targets: five bytes that choose a region and a format, and then a file.
#pragma once
#include "_operators/image/jpeg/header.h"
#include "input.h"

namespace stoker {

struct JpegCase {
  static constexpr i64 kChoices = 5, kMostPixels = 1 << 18;
  const u8* file = nullptr;
  i64 size = 0;
  JpegHeader header{};
  Region region{};  // of the upright image
  i32 format = 0;

  JpegCase(const u8* data, i64 count) {
    if (count < kChoices) return;
    file = data + kChoices, size = count - kChoices, format = data[4] % 3;
    header = parse_jpeg_header(file, size);
    const bool swaps = swaps_axes(header.orientation);
    const i32 height = swaps ? header.width : header.height, width = swaps ? header.height : header.width;
    region.top = height * data[0] / 256, region.left = width * data[1] / 256;
    region.height = height - region.top - (height - region.top) * data[2] / 256;
    region.width = width - region.left - (width - region.left) * data[3] / 256;
  }

  bool is_usable() const {
    return header.route != kNotJpeg && header.scans <= 32 && i64(header.height) * header.width <= kMostPixels;
  }
  DecodeJob job() const { return {Address(file), 0, size, 0, region, header.orientation, format}; }

  // A decoder of ours that accepts a file must give the pixels that libjpeg-turbo gives.
  void require_same(const u8* ours, i64 our_pitch, const u8* theirs, i64 their_pitch, Region size) const {
    REQUIRE(theirs);
    for (i32 y = 0; y < size.height; y++) {
      REQUIRE(!memcmp(ours + y * our_pitch, theirs + y * their_pitch, size.width * (format == kGray ? 1 : 3)));
    }
  }
};

}  // namespace stoker
