// What the native fuzz targets share.
#pragma once
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "_device/portable.h"

#define FUZZ_TARGET(data, size)                                                                                  \
  static void fuzz(const stoker::u8*, stoker::i64);                                                              \
  extern "C" int LLVMFuzzerTestOneInput(const stoker::u8* bytes, size_t count) { return fuzz(bytes, count), 0; } \
  static void fuzz(const stoker::u8* data, stoker::i64 size)

#define REQUIRE(condition) \
  ((condition) ? void() : (fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, __LINE__, #condition), abort()))

namespace stoker {

// Exactly `size` bytes, so that the sanitizer sees an access just past them.
class Block {
 public:
  explicit Block(i64 size, u8 fill = 0xa5) : bytes_(new u8[size]) { memset(data(), fill, size); }
  Block(const u8* from, i64 size) : Block(size) { memcpy(data(), from, size); }
  u8* data() const { return bytes_.get(); }
  Address address() const { return Address(data()); }

 private:
  std::unique_ptr<u8[]> bytes_;
};

}  // namespace stoker
