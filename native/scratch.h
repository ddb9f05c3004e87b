#pragma once
#include <memory>

#include "_device/portable.h"

namespace stoker {

// Uninitialised memory that a thread keeps from one image to the next. One huge image does not stay with it.
class Scratch {
 public:
  template <class T = u8>
  T* reserve(size_t count) {
    constexpr size_t kAlwaysKept = 16 << 20, kVectorSlack = 64;
    size_t bytes = count * sizeof(T) + kVectorSlack;
    if (bytes > capacity_ || (capacity_ > kAlwaysKept && bytes < capacity_ / 8)) {
      capacity_ = 0;
      memory_.reset();
      memory_.reset(new u8[bytes + bytes / 4]);
      capacity_ = bytes + bytes / 4;
    }
    return reinterpret_cast<T*>(memory_.get());
  }

 private:
  std::unique_ptr<u8[]> memory_;
  size_t capacity_ = 0;
};

}  // namespace stoker
