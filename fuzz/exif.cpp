#include "input.h"
#include "jpeg/header.cpp"

FUZZ_TARGET(data, size) {
  const int orientation = stoker::exif_orientation(data, size);
  REQUIRE(orientation >= 1 && orientation <= 8);
}
