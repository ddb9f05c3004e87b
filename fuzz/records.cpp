// The containers' framing, and protobuf. The first byte chooses the parser.
#include "input.h"
#include "unbound.h"
// clang-format off: after unbound.h
#include "_operators/readers/crc32c.cpp"
#include "_operators/readers/framing.cpp"
#include "_operators/readers/protobuf.cpp"
// clang-format on

using namespace stoker;

static void require_inside(const Piece& piece, const Piece& whole) {
  REQUIRE(piece.size >= 0 && piece.data >= whole.data && piece.data + piece.size <= whole.data + whole.size);
}

// A field's values must fit the room that its count promised.
static void decode_counted(const Piece& field, u64 number, Kind kind, i64 width) {
  if (kind == kVarints || kind == kFloats || kind == kDoubles) {
    decode(field, number, kind, width, Block(field.count * width).data());
  }
}

FUZZ_TARGET(data, size) {
  if (!size) return;
  const Block record(data + 1, size - 1);
  const Piece whole{record.address(), size - 1};
  Fault (*const unwrappers[])(Piece&) = {unwrap_tfrecord, unwrap_tar_member, unwrap_recordio};
  const i32 choice = data[0] % 5;
  if (choice < 3) {
    if (Piece piece = whole; unwrappers[choice](piece) == kSound) require_inside(piece, whole);
  } else if (choice == 3) {
    Piece found[3];
    if (!read_example(whole, {"a", "b", "c"}, found)) return;
    for (const Piece& feature : found) {
      require_inside(feature, whole);
      decode_counted(feature, 1, Kind(feature.value), feature.value == kFloats ? 4 : 8);
    }
  } else {
    const Kind kinds[] = {kIgnored, kVarints, kVarints, kFloats, kBytes, kStrings, kFloats, kDoubles};
    Piece fields[8];
    if (!survey(whole, {kinds, 8}, fields)) return;
    for (u64 n = 0; n < 8; n++) {
      require_inside(fields[n], whole);
      decode_counted(fields[n], n, kinds[n], kinds[n] == kFloats || n == 2 ? 4 : 8);
    }
  }
}
