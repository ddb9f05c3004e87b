// Records are parsed where they were read: each stage narrows a table of pieces, and copies nothing.
#pragma once
#include "span.h"

namespace stoker {

// In the order of `Fault` in _operators/readers/pieces.py.
enum Fault : i32 { kSound, kNoHeader, kOtherSize, kBadChecksum, kMalformed };

// A record, a message, or a field of one. Stages pass over a piece that has a fault.
struct Piece {
  Address data;
  i64 size;
  i64 count;  // a field's values; a RecordIO record's parts
  i64 value;  // a field's last whole number; a feature's kind of list; a RecordIO record's labels
  i32 fault;

  const u8* bytes() const { return at<const u8>(data); }
  void trim(i64 front, i64 back = 0) { data += front, size -= front + back; }
};

// Every format here is little-endian, as are the processors that stoker runs on.
template <class T>
T unaligned(const u8* bytes) {
  T value;
  memcpy(&value, bytes, sizeof value);
  return value;
}

u32 crc32c(const u8* data, i64 size);

}  // namespace stoker
