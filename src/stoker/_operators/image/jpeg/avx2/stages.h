// A decoder for the same files as the CUDA one. It gains on libjpeg-turbo by stepping over the blocks outside the
// region several symbols at a time, and by decoding the rest without a branch on the symbol.
#pragma once
#include <vector>

#include "_operators/image/jpeg/host_decoder.h"
#include "_operators/image/jpeg/layout.h"

namespace stoker {

// Null at the first doubt about the data, which leaves the verdict to libjpeg.
Pixels decode_with_avx2(const DecodeJob& job, const JpegHeader& header, Region stored);

// The scan without its stuffing and markers, followed by enough zeros for any MCU that starts inside it.
struct Scan {
  const u8* bytes;
  const std::vector<i64>& interval_ends;
};
Scan unstuff(const u8* begin, const u8* end);

// Coefficients are kept two blocks together, row by row: eight of the first block's, then eight of the second's.
constexpr i32 kPairValues = 128;

struct alignas(32) Quantization {
  i16 step[kPairValues];
  i16 largest[kPairValues];  // the largest coefficient that a picture can give
  Quantization() = default;
  Quantization(const u8* table, i32 bytes);
};

// Turns a row of blocks into samples, and clears it. The samples have room for a whole number of pairs.
// Returns false for values that no picture gives: see inverse_dct.
bool transform_blocks(i16* coefficients, i32 blocks, const Quantization& quantization, u8* samples, i64 pitch);

Pixels convert_planes(const ScanLayout& layout, Region stored, bool is_ycbcr, i32 format);

}  // namespace stoker
