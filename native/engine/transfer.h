// Moves bytes: from files into memory, and from place to place.
#pragma once
#include <memory>
#include <string>

#include "engine/step.h"
#include "span.h"

namespace stoker {

struct ReadJob {
  Address path;  // NUL-terminated; relative to the root unless it starts with a slash
  i64 offset;    // these two choose the bytes for read_ranges; read_files reports the size
  i64 size;
  Address data;   // where the bytes went; read_ranges may be told where to put them
  i64 file_size;  // reported by read_ranges
  i32 error;      // an errno; ERANGE if the range does not lie in the file
};

constexpr i64 kLargestGap = 4096;  // reading through this much is cheaper than another system call

constexpr i64 kLargestCached = 1 << 24;  // more output than this has left the cache before it is used

// An ordinary copy first reads the lines that it will overwrite, which is a third of its traffic.
void copy_past_cache(u8* to, const u8* from, i64 bytes);

struct OpenFile {
  int descriptor, error = 0;
  i64 size = 0;

  OpenFile(const char* name, const std::string& root, bool bypass_cache);
  OpenFile(const OpenFile&) = delete;
  ~OpenFile();
};

// Reads to the job's `data`, and gives what belongs in its `error`.
int read_range(ReadJob& job, int descriptor);

// Where the files of a batch go. Their sizes are not known in advance, so those that do not fit the block
// get memory of their own, which lives as long as the arena.
class Arena {
 public:
  Arena(Address block, i64 capacity) : block_(block), capacity_(capacity) {}
  u8* take(i64 bytes, i64 alignment);
  Address block() const { return block_; }
  i64 capacity() const { return capacity_; }
  i64 demand() const { return demand_; }
  bool has_overflowed() const { return !overflow_.empty(); }

 private:
  Address block_;
  i64 capacity_;
  std::atomic<i64> demand_{0};
  std::mutex mutex_;
  std::vector<std::unique_ptr<u8[]>> overflow_;
};

}  // namespace stoker
