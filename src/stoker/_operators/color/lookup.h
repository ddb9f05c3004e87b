// Replaces whole numbers by the entries of a table.
#pragma once
#include "_data/convert.h"

namespace stoker {

struct LookupJob {
  i64 count;
  Address source, output;
  Address table;  // `keys` entries, at least 256, and then the one for all other keys
  i32 keys, source_type, entry_size;
};

template <class Key, class Entry>
STOKER_SHARED Entry look_up(const Entry* table, i32 keys, Key key) {
  return table[sizeof(Key) == 1 && Key(-1) > 0 ? u64(key) : lesser(u64(i64(key)), u64(keys))];
}

// Calls `visit` with a key and an entry. Entries are only moved, so their size is all that matters.
template <class Visit>
STOKER_SHARED void with_lookup_types(const LookupJob& job, Visit visit) {
  auto with_key = [&](auto key) {
    if (job.entry_size == 1) return visit(key, u8{});
    if (job.entry_size == 2) return visit(key, u16{});
    return job.entry_size == 4 ? visit(key, u32{}) : visit(key, u64{});
  };
  // A negative key of 32 bits or more is as far outside the table when it is read as unsigned.
  if (job.source_type == kU8) return with_key(u8{});
  if (job.source_type == kI8) return with_key(i8{});
  if (job.source_type == kU16) return with_key(u16{});
  if (job.source_type == kI16) return with_key(i16{});
  return job.source_type == kU32 || job.source_type == kI32 ? with_key(u32{}) : with_key(u64{});
}

STOKER_SHARED void compute_element(const LookupJob& job, i64 index) {
  with_lookup_types(job, [&](auto key, auto entry) {
    using Entry = decltype(entry);
    at<Entry>(job.output)[index] =
        look_up(at<const Entry>(job.table), job.keys, at<const decltype(key)>(job.source)[index]);
  });
}

}  // namespace stoker
