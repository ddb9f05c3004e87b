#include "avx2.h"

#ifdef STOKER_HAS_AVX2

#include "_operators/image/jpeg/avx2/huffman.h"
#include "_operators/image/jpeg/avx2/stages.h"
#include "_operators/image/jpeg/header.h"
#include "scratch.h"

namespace stoker {
namespace {

constexpr i64 kStridesPayFromBytes = 6000;

// Past the block's end, the zero that an end-of-block symbol stores goes to the last coefficient, which is unwritten.
struct Places {
  u8 offsets[64 + kBadCode] = {};
  Places() {
    for (i32 i = 1; i < i32(sizeof offsets); i++) {
      i32 index = natural_index(lesser(i - 1, 63));
      offsets[i] = u8(index / 8 * 16 + index % 8);
    }
  }
};
const Places kPlaces;

class Decoder {
 public:
  Decoder(const u8* file, const JpegHeader& header, Region region, i32 format)
      : header_(header),
        layout_(lay_out_scan(header, region, format)),
        scan_(unstuff(file + header.scan_begin, file + header.scan_end)) {
    thread_local Scratch sample_memory[3], coefficient_memory[3];
    i64 skipped_blocks = layout_.first_needed_block + layout_.needed_blocks;
    for (i32 c = 0; c < layout_.planes; c++) {
      Plane& plane = layout_.plane[c];
      const JpegComponent& component = header.component[c];
      skipped_blocks -= i64(plane.blocks_down) * plane.blocks_across;
      wanted_across_[c] = plane.blocks_across;
      plane.blocks_across += plane.blocks_across % 2;
      plane.samples = Address(sample_memory[c].reserve(i64(plane.blocks_down) * plane.blocks_across * 64));
      const size_t values = size_t(component.down) * plane.blocks_across * 64;
      coefficients_[c] = static_cast<i16*>(memset(coefficient_memory[c].reserve<i16>(values), 0, 2 * values));
      quantization_[c] = {file + component.quant_at, component.quant_bytes};
    }
    const bool with_strides =
        skipped_blocks * scan_.interval_ends.back() / layout_.total_blocks >= kStridesPayFromBytes;
    for (i32 slot = 0; slot < 2; slot++) {
      if (header.huffman_at[slot]) dc_tables_[slot].build(file + header.huffman_at[slot], true);
      if (header.huffman_at[2 + slot]) ac_tables_[slot].build(file + header.huffman_at[2 + slot], with_strides);
    }
  }

  const ScanLayout& layout() const { return layout_; }

  bool decode() {
    const i32 across = layout_.mcus_across, first = layout_.first_needed_block / layout_.blocks_per_mcu;
    const i32 end = first + layout_.needed_blocks / layout_.blocks_per_mcu;
    const i32 interval = header_.restart_interval ? header_.restart_interval : end;
    // Restart intervals above the region need no decoding at all.
    for (size_t number = first / interval; i64(number) * interval < end; number++) {
      if (number >= scan_.interval_ends.size()) return false;
      BitBuffer buffer(scan_.bytes + (number ? scan_.interval_ends[number - 1] : 0));
      const i64 last_bit = 8 * scan_.interval_ends[number];
      const i32 stop = i32(lesser<i64>((number + 1) * interval, end));
      dc_[0] = dc_[1] = dc_[2] = 0;
      for (i32 mcu = i32(number) * interval; mcu < stop;) {
        const i32 row = mcu / across, count = lesser(stop, (row + 1) * across) - mcu;
        if (!read_mcus(buffer, row, mcu % across, count, last_bit)) return false;
        mcu += count;
        if (mcu % across == 0 && mcu > first && !transform_row(row)) return false;
      }
      if (stop < end && buffer.bits_from(scan_.bytes) <= last_bit - 8) return false;
    }
    return true;
  }

 private:
  // One block of each MCU in a row, and where it goes if the region needs it.
  struct Slot {
    const DcTable* dc;
    const AcTable* ac;
    i16* row;
    i32 component, step, offset;
    u32 wanted;
  };

  STOKER_AVX2 bool read_mcus(BitBuffer& shared, i32 row, i32 first, i32 count, i64 last_bit) {
    Slot slots[10], *end = slots;
    for (i32 c = 0; c < header_.components; c++) {
      const JpegComponent& component = header_.component[c];
      const Plane& plane = layout_.plane[c];
      for (i32 y = 0; y < component.down; y++) {
        const bool wanted = u32(row * component.down + y - plane.top / 8) < u32(plane.blocks_down);
        i16* values = wanted ? coefficients_[c] + y * plane.blocks_across * 64 : nullptr;
        for (i32 x = 0; x < component.across; x++) {
          *end++ = {&dc_tables_[component.dc_slot],
                    &ac_tables_[component.ac_slot - 2],
                    values,
                    c,
                    component.across,
                    x - plane.left / 8,
                    wanted ? wanted_across_[c] : 0};
        }
      }
    }
    BitBuffer buffer = shared;  // a local copy stays in registers
    for (i32 mcu = first; mcu < first + count; mcu++) {
      for (const Slot* slot = slots; slot < end; slot++) {
        buffer.refill();
        const Code& code = slot->dc->next(buffer);
        const u32 dc = dc_[slot->component] += take_value(buffer, code), x = mcu * slot->step + slot->offset;
        if (code.advance == kBadCode) return false;
        buffer.refill();
        if (x < slot->wanted) {
          i16* block = slot->row + x / 2 * kPairValues + x % 2 * 8;
          block[0] = i16(dc);
          if (!slot->ac->read_block(buffer, block, kPlaces.offsets)) return false;
        } else if (!slot->ac->skip_block(buffer)) {
          return false;
        }
      }
      if (buffer.bits_from(scan_.bytes) > last_bit) return false;
    }
    shared = buffer;
    return true;
  }

  bool transform_row(i32 row) {
    for (i32 c = 0; c < layout_.planes; c++) {
      const Plane& plane = layout_.plane[c];
      for (i32 y = 0, down = header_.component[c].down; y < down; y++) {
        const i64 block_row = row * down + y - plane.top / 8, pitch = 8 * plane.blocks_across;
        if (block_row < 0 || block_row >= plane.blocks_down) continue;
        u8* samples = at<u8>(plane.samples) + 8 * block_row * pitch;
        if (!transform_blocks(coefficients_[c] + y * 8 * pitch, plane.blocks_across, quantization_[c], samples, pitch))
          return false;
      }
    }
    return true;
  }

  const JpegHeader& header_;
  ScanLayout layout_;
  const Scan scan_;
  u32 wanted_across_[3] = {}, dc_[3] = {};
  i16* coefficients_[3] = {};
  Quantization quantization_[3];
  DcTable dc_tables_[2];
  AcTable ac_tables_[2];
};

}  // namespace

Pixels decode_with_avx2(const DecodeJob& job, const JpegHeader& header, Region stored) {
  if (job.format == kGray && header.components == 3 && !header.is_ycbcr) return {};
  Decoder decoder(at<const u8>(job.file), header, stored, job.format);
  return decoder.decode() ? convert_planes(decoder.layout(), stored, header.is_ycbcr, job.format) : Pixels{};
}

}  // namespace stoker

#endif
