// The headers of .npy files, and the byte order of their elements.
#include <charconv>
#include <string_view>

#include "bindings/kernel.h"
#include "instruction_set.h"

namespace stoker {
namespace {

constexpr i32 kNpyAxes = 32;
enum NpyError { kFine, kNotNpy, kUnknownVersion, kHeaderCut, kMalformed, kStructured, kTooManyAxes, kTooLarge };

struct NpyHeader {
  i64 data_offset;  // reported with kHeaderCut too
  i64 count;        // of elements
  i64 shape[kNpyAxes];
  i32 ndim, is_fortran, error;
  char type[12];  // such as "<f4"
};

// Reads the Python literal in a header: a dict of a string, a bool and a tuple of whole numbers.
struct Literal {
  std::string_view rest;

  bool take(std::string_view token) {
    rest.remove_prefix(lesser(rest.find_first_not_of(" \t\r\n"), rest.size()));
    if (rest.substr(0, token.size()) != token) return false;
    rest.remove_prefix(token.size());
    return true;
  }

  // Empty if there is none.
  std::string_view take_string() {
    size_t end = take("'") ? rest.find('\'') : take("\"") ? rest.find('"') : rest.npos;
    if (end == rest.npos) return {};
    std::string_view text = rest.substr(0, end);
    rest.remove_prefix(end + 1);
    return text;
  }

  NpyError take_shape(NpyHeader& header) {
    if (!take("(")) return kMalformed;
    i64 room = i64(1) << 56;  // also bounds the other extents of an empty array
    header.ndim = 0, header.count = 1;
    for (bool may_follow = true; !take(")"); may_follow = take(",")) {
      i64 extent = -1;
      auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), extent);
      if (!may_follow || error != std::errc() || extent < 0) return kMalformed;
      if (header.ndim == kNpyAxes) return kTooManyAxes;
      if (!(room /= greater<i64>(extent, 1))) return kTooLarge;
      rest.remove_prefix(end - rest.data());
      take("L");  // as Python 2 wrote them
      header.shape[header.ndim++] = extent, header.count *= extent;
    }
    return kFine;
  }

  NpyError take_dict(NpyHeader& header) {
    if (!take("{")) return kMalformed;
    int seen = 0;
    for (bool may_follow = true; !take("}"); may_follow = take(",")) {
      std::string_view key = take_string();
      if (!may_follow || !take(":")) return kMalformed;
      if (key == "descr") {
        if (take("[") || take("(")) return kStructured;
        std::string_view type = take_string();
        if (type.empty() || type.find('\0') != type.npos) return kMalformed;
        memset(header.type, 0, sizeof header.type);
        type.copy(header.type, sizeof header.type);
        seen |= 1;
      } else if (key == "fortran_order") {
        if (!(header.is_fortran = take("True")) && !take("False")) return kMalformed;
        seen |= 2;
      } else if (key == "shape") {
        if (NpyError error = take_shape(header)) return error;
        seen |= 4;
      } else {
        return kMalformed;
      }
    }
    take("");
    return seen == 7 && rest.empty() ? kFine : kMalformed;
  }
};

NpyError parse_npy(std::string_view file, NpyHeader& header) {
  if (file.substr(0, 6) != "\x93NUMPY") return kNotNpy;
  if (file.size() < 12) return kHeaderCut;
  if (file[6] < 1 || file[6] > 3 || file[7]) return kUnknownVersion;
  i64 start = file[6] == 1 ? 10 : 12, length = 0;
  for (i64 i = start - 1; i >= 8; i--) length = length << 8 | u8(file[i]);
  header.data_offset = start + length;
  if (header.data_offset > i64(file.size())) return kHeaderCut;
  return Literal{file.substr(start, length)}.take_dict(header);
}

// A copy, perhaps in place, that reverses the bytes of each element and may flip its sign bit.
struct SwapJob {
  Address target, source;
  i64 size;
  i32 width;  // of an element; 1 for a plain copy
  i32 flips_sign;
};

template <class T, class Reverse>
void swap_elements(const SwapJob& job, Reverse reverse) {
  vectorized([&] {
    // Locals, which the output cannot alias; and a block at a time, since the source may be the target.
    const T sign = T(T(job.flips_sign) << (8 * sizeof(T) - 1));
    const u8* source = at<const u8>(job.source);
    u8* target = at<u8>(job.target);
    const i64 size = job.size;
    T values[256 / sizeof(T)] = {};
    for (i64 done = 0; done < size; done += sizeof values) {
      const i64 part = lesser<i64>(size - done, sizeof values);
      part == sizeof values ? memcpy(values, source + done, sizeof values) : memcpy(values, source + done, part);
      for (T& value : values) value = reverse(value) ^ sign;
      part == sizeof values ? memcpy(target + done, values, sizeof values) : memcpy(target + done, values, part);
    }
  });
}

void swap(const SwapJob& job) {
  if (job.width == 2) return swap_elements<u16>(job, [](u16 value) { return __builtin_bswap16(value); });
  if (job.width == 4) return swap_elements<u32>(job, [](u32 value) { return __builtin_bswap32(value); });
  if (job.width == 8) return swap_elements<u64>(job, [](u64 value) { return __builtin_bswap64(value); });
  if (job.flips_sign) return swap_elements<u8>(job, [](u8 value) { return value; });
  if (job.size && job.target != job.source) memcpy(at<u8>(job.target), at<u8>(job.source), job.size);
}

Step swap_bytes(Span<SwapJob> jobs) {
  return {[=](StepContext context) {
    constexpr i64 kTaskBytes = 1 << 18;
    i64 total = 1;
    for (const SwapJob& job : jobs) total += job.size;
    if (total <= kTaskBytes) context.pool = nullptr;
    context.parallel_for(jobs.size, greater<i64>(jobs.size * kTaskBytes / total, 1), [&](i64 i) { swap(jobs[i]); });
  }};
}

}  // namespace

STOKER_TABLE(NPY_HEADER, NpyHeader, data_offset, count, shape, ndim, is_fortran, error, type);
STOKER_TABLE(SWAP_JOB, SwapJob, target, source, size, width, flips_sign);

STOKER_BINDINGS(module) {
  module.def("swap_bytes", swap_bytes, nb::keep_alive<0, 1>());
  module.def("parse_npy", [](Array address_table, Array size_table, Span<NpyHeader> headers) {
    Span<Address> addresses = table<Address>(address_table, headers.size);
    Span<i64> sizes = table<i64>(size_table, headers.size);
    for (i64 i = 0; i < headers.size; i++) {
      headers[i].error = parse_npy({at<const char>(addresses[i]), size_t(sizes[i])}, headers[i]);
    }
  });
}

}  // namespace stoker
