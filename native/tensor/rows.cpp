#include "tensor/rows.h"

#include <type_traits>

namespace stoker {
namespace {

template <class To, class From>
To copy_or_convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else {
    return convert<To>(value);
  }
}

template <class To, class From>
void convert_typed(To* __restrict to, i64 to_stride, const From* __restrict from, i64 from_stride, i64 count) {
  if (to_stride == 1 && from_stride == 1) {
    for (i64 i = 0; i < count; i++) to[i] = copy_or_convert<To>(from[i]);
  } else {
    for (i64 i = 0; i < count; i++) to[i * to_stride] = copy_or_convert<To>(from[i * from_stride]);
  }
}

}  // namespace

void convert_row(Row to, Row from, i64 count) {
  with_type(to.type, [&](auto to_tag) {
    with_type(from.type, [&](auto from_tag) {
      convert_typed(at<decltype(to_tag)>(to.address), to.stride, at<const decltype(from_tag)>(from.address),
                    from.stride, count);
    });
  });
}

}  // namespace stoker
