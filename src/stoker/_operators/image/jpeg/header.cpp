#include "_operators/image/jpeg/header.h"

#include <cstring>
#include <string_view>

namespace stoker {
namespace {

enum Marker : i32 {
  kBaseline = 0xc0,
  kExtended = 0xc1,
  kProgressive = 0xc2,
  kHuffmanTables = 0xc4,
  kArithmetic = 0xc9,
  kProgressiveArithmetic = 0xca,
  kArithmeticTables = 0xcc,
  kFirstRestart = 0xd0,
  kStartOfImage = 0xd8,
  kEndOfImage = 0xd9,
  kStartOfScan = 0xda,
  kQuantTables = 0xdb,
  kRestartInterval = 0xdd,
  kJfif = 0xe0,
  kExifOrXmp = 0xe1,
  kAdobe = 0xee,
  kLastApplication = 0xef,
  kComment = 0xfe,
};

constexpr i64 kLargestDeviceFile = 1 << 28;  // bit positions are 32 bits wide
constexpr char kXmpSignature[] = "http://ns.adobe.com/xap/1.0/";

class Parser {
 public:
  Parser(const u8* file, i64 size) : file_(file), size_(size) {}

  JpegHeader parse() {
    if (size_ < 4 || size_ >> 31 || file_[0] != 0xff || file_[1] != kStartOfImage) return {};
    position_ = 2;
    for (i32 marker; (marker = next_marker()) && marker != kEndOfImage;) {
      if (stands_alone(marker)) {
        plain_ = false;
        continue;
      }
      if (!enter_segment()) return {};
      if (marker == kStartOfScan) return frame_ ? finish() : JpegHeader{};
      if (!read_segment(marker)) return {};
      position_ = end_;
    }
    return {};
  }

 private:
  static bool stands_alone(i32 marker) { return marker == 1 || (marker >= kFirstRestart && marker <= kStartOfImage); }
  bool is_progressive() const { return frame_ == kProgressive || frame_ == kProgressiveArithmetic; }
  i32 pair(i64 position) const { return file_[position] << 8 | file_[position + 1]; }
  bool starts_with(const char* text, i64 length) const {
    return end_ - position_ >= length && !memcmp(file_ + position_, text, length);
  }

  // Zero at the end of the file.
  i32 next_marker() {
    while (position_ + 1 < size_) {
      i32 second = file_[position_ + 1];
      if (file_[position_] == 0xff && second != 0 && second != 0xff) return position_ += 2, second;
      if (file_[position_] != 0xff || second == 0) plain_ = false;
      const void* next = memchr(file_ + position_ + 1, 0xff, size_ - position_ - 1);
      position_ = next ? static_cast<const u8*>(next) - file_ : size_;
    }
    return 0;
  }

  bool enter_segment() {
    if (position_ + 2 > size_) return false;
    end_ = position_ + greater(pair(position_), 2);
    plain_ &= pair(position_) >= 2;
    position_ += 2;
    return end_ <= size_;
  }

  bool read_segment(i32 marker) {
    if (marker == kHuffmanTables) {
      read_huffman_tables();
    } else if (marker == kQuantTables) {
      read_quant_tables();
    } else if (marker >> 4 == kBaseline >> 4 && marker != kArithmeticTables) {
      return read_frame(marker);
    } else if (marker == kRestartInterval && end_ - position_ == 2) {
      header_.restart_interval = pair(position_);
    } else if (marker == kJfif && end_ - position_ >= 14 && starts_with("JFIF", 5)) {
      jfif_ = true;
    } else if (marker == kAdobe && end_ - position_ >= 12 && starts_with("Adobe", 5)) {
      adobe_transform_ = file_[position_ + 11];
    } else if (marker == kExifOrXmp && starts_with("Exif\0", 6)) {
      if (exif_) return header_.orientation != 0;  // Python joins EXIF that goes on in a further segment
      exif_ = true;
      header_.orientation = exif_orientation(file_ + position_, end_ - position_);
    } else if (marker == kExifOrXmp && starts_with(kXmpSignature, sizeof kXmpSignature)) {
      xmp_ = file_ + position_, xmp_size_ = end_ - position_;
    } else {
      plain_ &= (marker >= kJfif && marker <= kLastApplication) || marker == kComment;
    }
    return true;
  }

  bool read_frame(i32 marker) {
    bool known = marker <= kProgressive || marker == kArithmetic || marker == kProgressiveArithmetic;
    if (!known || frame_ || end_ - position_ < 6 || file_[position_] != 8) return false;
    frame_ = marker;
    header_.height = pair(position_ + 1);
    header_.width = pair(position_ + 3);
    i32 count = header_.components = file_[position_ + 5];
    frame_components_ = file_ + position_ + 6;
    plain_ &= marker <= kExtended && count != 4 && greater(header_.height, header_.width) <= 65500;
    return header_.height && header_.width && (count == 1 || count == 3 || count == 4) &&
           end_ - position_ == 6 + 3 * count;
  }

  void read_quant_tables() {
    while (position_ < end_) {
      i32 id = file_[position_] & 15, bytes = file_[position_] >> 4 ? 2 : 1;
      if (id > 3) break;
      quant_at_[id] = i32(position_ + 1);
      quant_bytes_[id] = bytes;
      position_ += 1 + 64 * bytes;
    }
    plain_ &= position_ == end_;
  }

  void read_huffman_tables() {
    while (position_ + 17 <= end_) {
      i32 is_ac = file_[position_] >> 4, id = file_[position_] & 15, symbols = 0;
      const u8* counts = file_ + position_ + 1;
      for (i32 length = 1, code = 0; length <= 16; length++, code *= 2) {
        code += counts[length - 1];
        symbols += counts[length - 1];
        plain_ &= code < 1 << length;  // which also rules out a code of all ones
      }
      if (is_ac > 1 || id > 3 || symbols > 256 || position_ + 17 + symbols > end_) break;
      for (i32 i = 0; i < symbols && !is_ac; i++) plain_ &= counts[16 + i] <= 15;
      huffman_at_[is_ac][id] = i32(position_ + 1);
      position_ += 17 + symbols;
    }
    plain_ &= position_ == end_;
  }

  // Gives the table one of the two slots of its kind.
  i32 slot_for(i32 is_ac, i32 id) {
    i32 position = id < 4 ? huffman_at_[is_ac][id] : 0;
    for (i32 slot = 2 * is_ac; position && slot < 2 * is_ac + 2; slot++) {
      if (!header_.huffman_at[slot]) header_.huffman_at[slot] = position;
      if (header_.huffman_at[slot] == position) return slot;
    }
    plain_ = false;
    return 0;
  }

  void describe_components(const u8* scan) {
    i32 count = header_.components, blocks = 0, most_across = 1, most_down = 1;
    for (i32 i = 0; i < count; i++) {
      const u8* described = frame_components_ + 3 * i;
      i32 across = described[1] >> 4, down = described[1] & 15, quant = described[2] & 3, tables = scan[2 + 2 * i];
      plain_ &= scan[1 + 2 * i] == described[0] && described[2] < 4 && quant_at_[quant];
      plain_ &= across >= 1 && across <= 4 && down >= 1 && down <= 4;
      for (i32 other = 0; other < i; other++) plain_ &= frame_components_[3 * other] != described[0];
      if (count == 1) across = down = 1;  // a lone component is not interleaved
      header_.component[i] = {
          across, down, slot_for(0, tables >> 4), slot_for(1, tables & 15), quant_at_[quant], quant_bytes_[quant]};
      blocks += across * down;
      most_across = greater(most_across, across), most_down = greater(most_down, down);
    }
    for (i32 i = 0; i < count && plain_; i++) {
      plain_ = most_across % header_.component[i].across == 0 && most_down % header_.component[i].down == 0;
    }
    const u8* spectrum = scan + 1 + 2 * count;
    plain_ &= blocks <= 10 && spectrum[0] == 0 && spectrum[1] == 63 && spectrum[2] == 0;
    bool named_rgb =
        count == 3 && frame_components_[0] == 'R' && frame_components_[3] == 'G' && frame_components_[6] == 'B';
    header_.is_ycbcr = jfif_ || (adobe_transform_ >= 0 ? adobe_transform_ != 0 : !named_rgb);
  }

  // Counts the coefficients whose last bit is in the scan whose header has been entered.
  void count_coefficients() {
    if (end_ - position_ < 6) return;
    const i32 first = file_[end_ - 3], last = file_[end_ - 2], bits_left = file_[end_ - 1] & 15;
    finished_coefficients_ += file_[position_] * (!is_progressive() ? 64 : bits_left ? 0 : last - first + 1);
  }

  void walk_to_end_marker() {
    for (i32 marker; (marker = next_marker());) {
      if (marker == kEndOfImage) {
        header_.has_end_marker = 1;
        header_.scan_end = i32(position_ - 2);
        return;
      }
      // Damaged entropy data can look like a marker, so only those that may follow a scan are trusted with a length.
      bool has_length =
          marker == kStartOfScan || marker == kHuffmanTables || marker == kQuantTables || marker == kComment;
      header_.scans += marker == kStartOfScan;
      if (!has_length || !enter_segment()) continue;
      if (marker == kStartOfScan) count_coefficients();
      position_ = end_;
    }
  }

  JpegHeader finish() {
    bool interleaved = end_ - position_ == 4 + 2 * header_.components && file_[position_] == header_.components;
    bool one_scan = interleaved && !is_progressive();
    if ((plain_ &= one_scan)) describe_components(file_ + position_);
    bool plain = plain_ && size_ < kLargestDeviceFile;
    if (!header_.orientation) header_.orientation = xmp_orientation(xmp_, xmp_size_);
    header_.scans = 1;
    count_coefficients();
    header_.scan_begin = i32(position_ = end_);
    if (one_scan && size_ - 2 >= position_ && pair(size_ - 2) == (0xff00 | kEndOfImage)) {
      header_.has_end_marker = 1;
      header_.scan_end = i32(size_ - 2);
    } else {
      walk_to_end_marker();
    }
    // libjpeg smooths a picture that lacks scans, which it can do only for the whole of it.
    if (header_.has_end_marker && finished_coefficients_ < 64 * header_.components) return {};
    // It would also take the zeros that an interrupted download leaves for the rest of the last scan.
    if (!header_.has_end_marker && !one_scan && file_[size_ - 1] == 0) return {};
    header_.route = plain && header_.has_end_marker ? kDeviceJpeg : kHostJpeg;
    return header_;
  }

  const u8* file_;
  i64 size_, position_ = 0, end_ = 0, xmp_size_ = 0, finished_coefficients_ = 0;
  JpegHeader header_{};
  const u8* frame_components_ = nullptr;
  const u8* xmp_ = nullptr;
  i32 frame_ = 0, adobe_transform_ = -1, quant_at_[4] = {}, quant_bytes_[4] = {}, huffman_at_[2][4] = {};
  bool plain_ = true, jfif_ = false, exif_ = false;
};

}  // namespace

i32 exif_orientation(const u8* block, i64 size) {
  while (size >= 6 && !memcmp(block, "Exif\0", 6)) block += 6, size -= 6;
  if (size < 8 || block[0] != block[1] || (block[0] != 'I' && block[0] != 'M')) return 0;
  auto number = [&](i64 position, i32 bytes) {
    i64 value = 0;
    for (i32 i = 0; i < bytes && position + bytes <= size; i++)
      value = value << 8 | block[position + (block[0] == 'M' ? i : bytes - 1 - i)];
    return value;
  };
  constexpr i64 kOrientationTag = 0x112, kLong = 4, kSignedLong = 9, kEntryBytes = 12;
  i64 entry = number(4, 4) + 2;
  for (i64 left = number(entry - 2, 2); left > 0 && entry + kEntryBytes <= size; left--, entry += kEntryBytes) {
    if (number(entry, 2) != kOrientationTag) continue;
    const i64 type = number(entry + 2, 2), value = number(entry + 8, type == kLong || type == kSignedLong ? 4 : 2);
    return value >= 1 && value <= 8 ? i32(value) : 1;
  }
  return 0;
}

i32 xmp_orientation(const u8* packet, i64 size) {
  constexpr std::string_view kName = "tiff:Orientation";
  const std::string_view text(reinterpret_cast<const char*>(packet), size);
  for (size_t end = 0; end < text.size();) {
    const void* name = memmem(packet + end, size - end, kName.data(), kName.size());
    if (!name) break;
    end = static_cast<const u8*>(name) - packet + kName.size();
    const size_t digit = end + (text.substr(end, 2) == "=\"" ? 2 : text.substr(end, 1) == ">" ? 1 : 0);
    if (digit == end || digit == text.size() || text[digit] < '0' || text[digit] > '9') continue;
    return text[digit] >= '1' && text[digit] <= '8' ? text[digit] - '0' : 1;
  }
  return 1;
}

JpegHeader parse_jpeg_header(const u8* file, i64 size) { return Parser(file, size).parse(); }

}  // namespace stoker
