#pragma once
#include "_device/portable.h"

namespace stoker {

// Lays pieces out one after another. Starting at zero measures how much memory they need.
class BumpAllocator {
 public:
  explicit BumpAllocator(Address start) : start_(start), next_(start) {}

  Address take(i64 bytes) {
    Address taken = next_;
    next_ += ceil_div<i64>(bytes, 16) * 16;
    return taken;
  }
  i64 used() const { return next_ - start_; }

 private:
  Address start_, next_;
};

}  // namespace stoker
