#include "rows.h"

#include <algorithm>
#include <type_traits>

#include "instruction_set.h"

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
  if (count <= 0) return;
  if (to_stride == 1 && from_stride == 0) {
    const To value = copy_or_convert<To>(*from);
    repeat_bytes(to, count * sizeof(To), &value, sizeof(To));
  } else if (to_stride == 1 && from_stride == 1) {
    const auto loop = [=] {
      for (i64 i = 0; i < count; i++) to[i] = convert<To>(from[i]);
    };
    if constexpr (std::is_same_v<To, From>) {
      memcpy(to, from, count * sizeof(To));
    } else if constexpr (std::is_same_v<To, float> || std::is_same_v<From, float>) {
      vectorized(loop);
    } else {
      loop();
    }
  } else {
    for (i64 i = 0; i < count; i++) to[i * to_stride] = copy_or_convert<To>(from[i * from_stride]);
  }
}

}  // namespace

void repeat_bytes(void* to, i64 size, const void* pattern, i64 period) {
  if (size <= 0) return;
  const u8* bytes = static_cast<const u8*>(pattern);
  if (std::equal(bytes + 1, bytes + period, bytes)) return void(memset(to, bytes[0], size));
  memcpy(to, pattern, period);
  // The stretch that is copied doubles only while it fits in the nearest cache.
  for (i64 done = period, piece = period; done < size;) {
    memcpy(static_cast<u8*>(to) + done, to, lesser(piece, size - done));
    done += piece;
    if (done <= 8192) piece = done;
  }
}

void convert_row(Row to, Row from, i64 count) {
  with_type(to.type, [&](auto to_tag) {
    with_type(from.type, [&](auto from_tag) {
      convert_typed(at<decltype(to_tag)>(to.address), to.stride, at<const decltype(from_tag)>(from.address),
                    from.stride, count);
    });
  });
}

}  // namespace stoker
