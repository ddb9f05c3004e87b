// Checks what a container puts around each record, and narrows the record to its payload.
#include <algorithm>
#include <string>
#include <string_view>

#include "_operators/readers/piece.h"
#include "bindings/kernel.h"
#include "engine/transfer.h"

namespace stoker {
namespace {

bool checksum_follows(const u8* data, i64 size) {
  u32 crc = crc32c(data, size);
  return (crc >> 15 | crc << 17) + 0xA282EAD8u == unaligned<u32>(data + size);
}

// The payload's length, or -1 if these are not the 12 bytes that start a TFRecord.
i64 tfrecord_length(const u8* header, i64 size) {
  if (size < 12 || !checksum_follows(header, 8) || unaligned<u64>(header) >> 60) return -1;
  return unaligned<i64>(header);
}

Fault unwrap_tfrecord(Piece& record) {
  i64 length = tfrecord_length(record.bytes(), record.size);
  if (length < 0) return kNoHeader;
  if (length != record.size - 16) return kOtherSize;
  record.trim(12, 4);
  return checksum_follows(record.bytes(), length) ? kSound : kBadChecksum;
}

constexpr i64 kTarBlock = 512, kLargestOctalSize = (i64(1) << 33) - 1;

// Octal, or base 256 after a first byte of 0x80. Gives -1 for anything else.
i64 tar_number(const u8* field, int width) {
  i64 number = 0;
  int i = 0;
  if (field[0] == 0x80) {
    for (i = 1; i < width && number >> 52 == 0; i++) number = number << 8 | field[i];
    return i == width ? number : -1;
  }
  while (i < width && field[i] == ' ') i++;
  for (; i < width && field[i] >= '0' && field[i] <= '7'; i++) number = number * 8 + field[i] - '0';
  return i == width || field[i] == 0 || field[i] == ' ' ? number : -1;
}

// The size that a tar header states, or -1 if it is no header. Old programs summed signed bytes.
i64 tar_member_size(const u8* header, i64 size) {
  if (size < kTarBlock) return -1;
  const i64 stated = tar_number(header + 148, 8);
  auto sums_to_it = [&](auto byte) {
    i32 sum = 8 * ' ';
    for (int i = 0; i < kTarBlock; i++) sum += decltype(byte)(header[i]);
    for (int i = 148; i < 156; i++) sum -= decltype(byte)(header[i]);
    return sum == stated;
  };
  return stated >= 0 && (sums_to_it(u8{}) || sums_to_it(i8{})) ? tar_number(header + 124, 12) : -1;
}

// Whether a header has this name. Where a PAX record holds the name, writers drop what is not ASCII, or put "?".
bool tar_header_has_name(const char* header, std::string_view name) {
  auto field = [&](int start, int width) { return std::string_view(header + start, strnlen(header + start, width)); };
  if (!header[345] && field(0, 100) == name) return true;
  std::string stated(field(0, 100)), listed(name);
  if (header[345] && field(257, 6) == "ustar") stated.insert(0, std::string(field(345, 155)) + "/");
  if (stated == listed) return true;
  for (std::string* text : {&stated, &listed}) {
    auto is_lost = [&](char letter) { return letter == '?' || (text == &listed && u8(letter) >= 128); };
    text->erase(std::remove_if(text->begin(), text->end(), is_lost), text->end());
  }
  return stated == listed;
}

// `value` may point at the name that an index gives the member. `count` becomes 1 if the header has another.
Fault unwrap_tar_member(Piece& member) {
  i64 stated = tar_member_size(member.bytes(), member.size);
  if (stated < 0) return kNoHeader;
  u8 type = member.bytes()[156];
  if (type != '0' && type != '7' && type != 0) return kNoHeader;
  if (member.value) member.count = !tar_header_has_name(at<const char>(member.data), at<const char>(member.value));
  member.trim(kTarBlock);
  return stated == member.size || member.size > kLargestOctalSize ? kSound : kOtherSize;
}

// A writer cuts a record into parts wherever it holds the magic number. They are joined again in place.
Fault unwrap_recordio(Piece& record) {
  constexpr u32 kMagic = 0xCED7230A;
  constexpr i64 kImageHeaderBytes = 24;
  enum Part { kWhole, kFirst, kMiddle, kLast };
  u8* data = at<u8>(record.data);
  i64 next = 0, end = 8;
  for (record.count = 1;; record.count++) {
    bool is_first = record.count == 1;
    if (record.size - next < 8) return kOtherSize;
    u32 word = unaligned<u32>(data + next + 4), part = word >> 29;
    i64 length = word & ((1 << 29) - 1);
    if (unaligned<u32>(data + next) != kMagic || part > kLast || (part <= kFirst) != is_first) {
      return is_first ? kNoHeader : kMalformed;
    }
    if (length > record.size - next - 8) return kOtherSize;
    if (!is_first) {
      memcpy(data + end, &kMagic, 4);
      memmove(data + (end += 4), data + next + 8, length);
    }
    end += length;
    next += 8 + ceil_div<i64>(length, 4) * 4;
    if (part == kWhole || part == kLast) break;
  }
  record.trim(8, record.size - end);
  if (record.size < kImageHeaderBytes) return kMalformed;
  record.value = unaligned<u32>(record.bytes());
  return 4 * record.value <= record.size - kImageHeaderBytes ? kSound : kMalformed;
}

// The records are what `reads` will have read. Only formats with checksums take long enough to need the workers.
template <Fault (*kUnwrap)(Piece&), i64 kHeaderBytes, bool kReadsPayloads = false>
Step unwrap_all(Span<ReadJob> reads, Span<Piece> records) {
  if (reads.size != records.size) throw nb::value_error("a job table has the wrong size");
  return {[=](StepContext context) {
    context.rank -= i64(1) << 60;  // as for reads: nothing else about the batch can be planned before this
    constexpr i64 kTaskBytes = 1 << 19, kAhead = 4;
    i64 total = 1;
    for (i64 i = 0; i < reads.size; i++) {
      records[i].data = reads[i].data;
      total += records[i].size = reads[i].error ? 0 : reads[i].size;
    }
    if (!kReadsPayloads || total <= kTaskBytes) context.pool = nullptr;
    context.parallel_for(records.size, greater<i64>(records.size * kTaskBytes / total, 1), [&](i64 i) {
      // Other cores read the records, so their headers are not in this one's cache.
      const ReadJob& later = reads[lesser(i + kAhead, reads.size - 1)];
      for (i64 line = 0; line < kHeaderBytes; line += 64) __builtin_prefetch(at<u8>(later.data + line));
      records[i].fault = kUnwrap(records[i]);
    });
  }};
}

template <i64 (*kRead)(const u8*, i64)>
i64 read_header(nb::bytes header) {
  return kRead(static_cast<const u8*>(header.data()), header.size());
}

}  // namespace

STOKER_TABLE(RECORD_PIECE, Piece, data, size, count, value, fault);

STOKER_BINDINGS(module) {
  auto bind = [&](const char* name, auto step) {
    module.def(name, step, nb::keep_alive<0, 1>(), nb::keep_alive<0, 2>());
  };
  bind("unwrap_tfrecords", unwrap_all<unwrap_tfrecord, 12, true>);
  bind("unwrap_tar_members", unwrap_all<unwrap_tar_member, kTarBlock>);
  bind("unwrap_recordio", unwrap_all<unwrap_recordio, 32>);
  module.def("tfrecord_length", read_header<tfrecord_length>);
  module.def("tar_member_size", read_header<tar_member_size>);
  module.def("tar_header_has_name", [](nb::bytes header, nb::bytes name) {
    return header.size() >= kTarBlock && tar_header_has_name(header.c_str(), {name.c_str(), name.size()});
  });
}

}  // namespace stoker
