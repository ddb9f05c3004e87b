#include <stdexcept>

#include "_operators/image/jpeg/host_decoder.h"

#ifndef STOKER_HAS_LIBJPEG

namespace stoker {
bool has_libjpeg() { return false; }
Pixels decode_with_libjpeg(DecodeJob&, const JpegHeader&, Region) {
  throw std::logic_error("built without libjpeg-turbo");
}
}  // namespace stoker

#else

#include <csetjmp>
#include <cstdio>
// clang-format off: these need FILE, and each other, in this order
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "_operators/image/jpeg/pixels.h"
#include "scratch.h"

namespace stoker {
namespace {

constexpr char kTruncated[] = "the JPEG data is truncated";

// libjpeg reports errors by a callback that must not return.
struct Decoder {
  jpeg_decompress_struct info{};
  jpeg_error_mgr errors{};
  std::jmp_buf escape;
  DecodeJob& job;
  const JpegHeader& header;
  bool ran_out = false;

  Decoder(DecodeJob& job, const JpegHeader& header) : job(job), header(header) {
    info.err = jpeg_std_error(&errors);
    info.client_data = this;
    errors.error_exit = [](j_common_ptr common) { static_cast<Decoder*>(common->client_data)->fail_with_message(); };
    errors.emit_message = [](j_common_ptr common, int level) {
      if (level < 0) static_cast<Decoder*>(common->client_data)->judge_warning();
    };
  }
  ~Decoder() { jpeg_destroy_decompress(&info); }

  [[noreturn]] void fail(const char* cause, const char* detail = nullptr) {
    job.failed = 1;
    snprintf(job.cause, sizeof job.cause, detail ? "%s (%.70s)" : "%s", cause, detail);
    std::longjmp(escape, 1);
  }

  [[noreturn]] void fail_as_truncated() {
    job.is_readable_in_part = 1;
    fail(kTruncated);
  }

  [[noreturn]] void fail_with_message() {
    if (ran_out) fail_as_truncated();
    char message[JMSG_LENGTH_MAX];
    errors.format_message(reinterpret_cast<j_common_ptr>(&info), message);
    const char* colon = strstr(message, ": ");
    fail("the JPEG data is damaged", colon && !strncmp(message, "Corrupt", 7) ? colon + 2 : message);
  }

  // After these warnings libjpeg makes pixels up. The rest (stray bytes, odd versions) leave the picture whole.
  void judge_warning() {
    switch (errors.msg_code) {
      case JWRN_JPEG_EOF:
        ran_out = true;
        break;
      case JWRN_HIT_MARKER:
      case JWRN_HUFF_BAD_CODE:
#ifdef D_ARITH_CODING_SUPPORTED
      case JWRN_ARITH_BAD_CODE:
#endif
      case JWRN_MUST_RESYNC:
        if (job.allows_truncated) break;
        job.is_readable_in_part = 1;
        fail_with_message();
    }
  }

  // With no end marker, a file is whole only if every coefficient arrived and the data ended with the last of them.
  void require_whole_picture() {
    bool whole = !info.arith_code && (ran_out || info.unread_marker || info.src->bytes_in_buffer < 16);
    for (int c = 0; c < info.num_components; c++) {
      whole &= info.comp_info[c].quant_table != nullptr;
      for (int i = 0; info.coef_bits && i < DCTSIZE2; i++) whole &= info.coef_bits[c][i] == 0;
    }
    if (!whole) fail_as_truncated();
  }

  // Adobe's programs, which wrote nearly every CMYK file, store each ink inverted.
  void convert_inks(u8* row, i32 width) const {
    const i32 invert = info.saw_Adobe_marker ? 0 : 255, channels = job.format == kGray ? 1 : 3;
    for (i32 x = 0; x < width; x++) {
      auto light = [&](i32 ink) { return (row[4 * x + ink] ^ invert) * (row[4 * x + 3] ^ invert) / 255; };
      write_pixel(row + x * channels, {light(0), light(1), light(2)}, job.format);
    }
  }

  Pixels decode(Region region) {
    thread_local Scratch scratch;
    jpeg_create_decompress(&info);
    jpeg_mem_src(&info, at<const u8>(job.file), job.file_size);
    jpeg_read_header(&info, TRUE);
    if (i32(info.image_height) != header.height || i32(info.image_width) != header.width)
      fail("the JPEG header is damaged");
    const bool inks = info.num_components == 4;
    info.out_color_space = inks                  ? JCS_CMYK
                           : job.format == kGray ? JCS_GRAYSCALE
                           : job.format == kBgr  ? JCS_EXT_BGR
                                                 : JCS_EXT_RGB;
    info.do_block_smoothing = FALSE;  // it would make pixels depend on where the region starts
    jpeg_start_decompress(&info);

    // Interpolated chroma needs a neighbour on each side, and libjpeg interpolates only rows of three or more.
    const i32 margin = info.max_h_samp_factor > 1 ? 3 * info.max_h_samp_factor : 0;
    JDIMENSION left = greater(region.left - margin, 0),
               width = lesser(region.left + region.width + margin, header.width) - left;
    if (i32(width) < header.width) jpeg_crop_scanline(&info, &left, &width);
    const i64 pitch = ceil_div<i64>(i64(width) * info.output_components, 32) * 32;
    u8* rows = scratch.reserve(pitch * (region.height + 1));
    u8* spare_row = rows + pitch * region.height;

    if (region.top > 0) jpeg_skip_scanlines(&info, region.top);
    const i32 bottom = header.has_end_marker ? region.top + region.height : header.height;
    while (i32(info.output_scanline) < bottom) {
      JSAMPROW targets[16];
      i32 y = info.output_scanline - region.top, count = lesser(16, bottom - i32(info.output_scanline));
      for (i32 i = 0; i < count; i++) targets[i] = y + i < region.height ? rows + (y + i) * pitch : spare_row;
      count = jpeg_read_scanlines(&info, targets, count);
      for (i32 i = 0; inks && i < count && y + i < region.height; i++) convert_inks(targets[i], width);
    }
    if (!header.has_end_marker) require_whole_picture();
    return {rows + (region.left - left) * (job.format == kGray ? 1 : 3), pitch};
  }
};

}  // namespace

bool has_libjpeg() { return true; }

Pixels decode_with_libjpeg(DecodeJob& job, const JpegHeader& header, Region stored) {
  Decoder decoder(job, header);
  if (setjmp(decoder.escape)) return {};
  return decoder.decode(stored);
}

}  // namespace stoker

#endif
