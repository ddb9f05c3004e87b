// Packs of any type, as floats.
#pragma once
#include "_data/convert.h"
#include "_device/packs.cuh"

namespace stoker {

STOKER_SHARED bool fits_float(i32 type) { return type == kF32 || type_size(type) <= 2; }

template <i32 kCount>
STOKER_SHARED Pack<float, kCount> load_floats(Width<kCount> width, Address base, i32 type, i64 first) {
  Pack<float, kCount> floats{};
  with_type(type, [&](auto tag) {
    const auto pack = load_pack(width, at<const decltype(tag)>(base) + first);
    floats = pack_of(width, [&](i32 i) { return convert<float>(pack[i]); });
  });
  return floats;
}

template <class Real, i32 kCount>
STOKER_SHARED void store_converted(Address base, i32 type, i64 first, const Pack<Real, kCount>& floats) {
  with_type(type, [&](auto tag) {
    using T = decltype(tag);
    store_pack(at<T>(base) + first, pack_of(Width<kCount>{}, [&](i32 i) { return convert<T>(floats[i]); }));
  });
}

}  // namespace stoker
