#include "_operators/image/jpeg/header.cpp"
#include "input.h"

FUZZ_TARGET(data, size) {
  const int orientation = stoker::exif_orientation(data, size);
  REQUIRE(orientation >= 0 && orientation <= 8);
  const int in_xmp = stoker::xmp_orientation(data, size);
  REQUIRE(in_xmp >= 1 && in_xmp <= 8);
}
