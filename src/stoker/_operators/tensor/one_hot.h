// Turns (outer, inner) class numbers into an (outer, classes, inner) array.
#pragma once
#include "_data/convert.h"
#include "_operators/tensor/place.h"

namespace stoker {

struct OneHotJob {
  i64 count;
  Address source, output;
  i64 classes, inner;
  u64 on, off;  // the bits of elements of `unit` bytes
  i32 unit, source_type;
};

// Fractions are dropped. A number that is no class gives -1.
template <class T>
STOKER_SHARED i64 class_of(T element, i64 classes) {
  const double number = double(widen(element));
  return number > -1 && number < double(classes) ? i64(number) : -1;
}

STOKER_SHARED void compute_element(const OneHotJob& job, i64 index) {
  const i64 row = index / job.inner, outer = row / job.classes;
  i64 found = -1;
  with_type(job.source_type, [&](auto tag) {
    found = class_of(at<const decltype(tag)>(job.source)[index + (outer - row) * job.inner], job.classes);
  });
  const u64 bits = found == row - outer * job.classes ? job.on : job.off;
  with_unit(job.unit, [&](auto tag) { at<decltype(tag)>(job.output)[index] = decltype(tag)(bits); });
}

}  // namespace stoker
