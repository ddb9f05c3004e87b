#include "engine/transfer.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <tuple>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "bindings/kernel.h"

namespace stoker {
namespace {

constexpr i64 kSectorBytes = 4096;
constexpr i64 kSampleAlignment = 64;
constexpr int kMostPieces = 256;

int open_for_reading(const char* path, bool bypass_cache) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  constexpr int kFlags = O_RDONLY | O_CLOEXEC | O_NONBLOCK;
#ifdef O_DIRECT
  if (bypass_cache) {
    int descriptor = open(path, kFlags | O_DIRECT);
    if (descriptor >= 0 || errno != EINVAL) return descriptor;
  }
#endif
  return open(path, kFlags);
}

i64 rounded_up(i64 bytes, i64 alignment) { return ceil_div<i64>(bytes, alignment) * alignment; }

int read_file(ReadJob& job, const std::string& root, Arena& arena, bool bypass_cache) {
  OpenFile file(at<const char>(job.path), root, bypass_cache);
  if (file.error) return file.error;
  i64 alignment = bypass_cache ? kSectorBytes : kSampleAlignment, room = rounded_up(file.size, alignment);
  u8* data = arena.take(room, alignment);
  if (!data) return ENOMEM;
  i64 size = 0;
  while (size < file.size) {
    ssize_t got = read(file.descriptor, data + size, room - size);
    if (got == 0) break;
    if (got < 0 && errno != EINTR) return errno;
    size += greater<i64>(got, 0);
  }
  job.data = Address(data);
  job.size = size;
  return 0;
}

// Checks a range against its file before finding room for it, since a damaged index may ask for anything.
int find_room(ReadJob& job, const OpenFile& file, Arena& arena, bool trims) {
  if (file.error) return file.error;
  job.file_size = file.size;
  if (trims) job.size = lesser(job.size, file.size - job.offset);
  if (job.offset < 0 || job.size < 0 || job.size > file.size - job.offset) return ERANGE;
  if (!job.data) job.data = Address(arena.take(rounded_up(job.size, kSampleAlignment), kSampleAlignment));
  return job.data || !job.size ? 0 : ENOMEM;
}

// Reads the first range with as many as follow it closely, and gives the job after those.
ReadJob** read_neighbours(ReadJob** first, ReadJob** last, int descriptor) {
  u8 gap[kLargestGap];
  iovec pieces[kMostPieces];
  int count = 0;
  i64 start = (*first)->offset, end = start;
  ReadJob** next = first;
  for (; next < last && count + 2 <= kMostPieces; next++) {
    ReadJob& job = **next;
    if (job.error || job.offset < end || job.offset - end > kLargestGap) break;
    if (job.offset > end) pieces[count++] = {gap, size_t(job.offset - end)};
    pieces[count++] = {at<u8>(job.data), size_t(job.size)};
    end = job.offset + job.size;
  }
  if (count == 1 || preadv(descriptor, pieces, count, start) != end - start) {
    for (ReadJob** job = first; job < next; job++) (*job)->error = read_range(**job, descriptor);
  }
  return next;
}

void read_sorted_ranges(ReadJob** first, ReadJob** last, const std::string& root, Arena& arena, bool trims) {
  while (first < last) {
    Address path = (*first)->path;
    OpenFile file(at<const char>(path), root, false);
    ReadJob** end = first;
    for (; end < last && (*end)->path == path; end++) (*end)->error = find_room(**end, file, arena, trims);
    while (first < end) first = (*first)->error ? first + 1 : read_neighbours(first, end, file.descriptor);
  }
}

// Reads go before older batches' pixels, since nothing else about a batch can be planned without them.
constexpr i64 kReadPriority = i64(1) << 60;
// A larger batch takes longer to read than to plan, so it is not worth leaving cores free for planning.
constexpr i64 kMostNarrowBytes = 1 << 26;

}  // namespace

void copy_past_cache(u8* to, const u8* from, i64 bytes) {
  i64 done = 0;
#ifdef __SSE2__
  done = lesser<i64>(-Address(to) % 64, bytes);
  memcpy(to, from, done);
  for (; done + 16 <= bytes; done += 16)
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + done),
                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + done)));
  _mm_sfence();
#endif
  memcpy(to + done, from + done, bytes - done);
}

OpenFile::OpenFile(const char* name, const std::string& root, bool bypass_cache) {
  std::string path = root.empty() || !name[0] || name[0] == '/' ? name : root + '/' + name;
  descriptor = open_for_reading(path.c_str(), bypass_cache);
  struct stat status;
  if (descriptor < 0 || fstat(descriptor, &status)) {
    error = errno;
  } else if (!S_ISREG(status.st_mode)) {
    error = S_ISDIR(status.st_mode) ? EISDIR : ESPIPE;
  } else {
    size = status.st_size;
  }
}

OpenFile::~OpenFile() {
  if (descriptor >= 0) close(descriptor);
}

int read_range(ReadJob& job, int descriptor) {
  for (i64 done = 0; done < job.size;) {
    ssize_t got = pread(descriptor, at<u8>(job.data + done), job.size - done, job.offset + done);
    if (got < 0 && errno != EINTR) return errno;
    if (got == 0) {
      job.file_size = job.offset + done;
      return ERANGE;
    }
    done += greater<i64>(got, 0);
  }
  return 0;
}

u8* Arena::take(i64 bytes, i64 alignment) {
  i64 offset = demand_.fetch_add(bytes);
  if (offset + bytes <= capacity_ && block_ % alignment == 0) return at<u8>(block_ + offset);
  std::unique_ptr<u8[]> memory(new (std::nothrow) u8[bytes + alignment]);
  if (!memory) return nullptr;
  std::lock_guard lock(mutex_);
  overflow_.push_back(std::move(memory));
  return at<u8>(ceil_div<Address>(Address(overflow_.back().get()), alignment) * alignment);
}

Step read_files(Span<ReadJob> jobs, nb::bytes folder, Arena& arena, bool bypass_cache) {
  return {[=, &arena, root = std::string(folder.c_str(), folder.size())](StepContext context) {
    context.rank -= kReadPriority, context.only_copies = arena.capacity() <= kMostNarrowBytes;
    i64 grain = context.pool ? clamp<i64>(jobs.size / (4 * context.pool->size()), 1, 4) : 1;
    context.parallel_for(jobs.size, grain,
                         [&](i64 i) { jobs[i].error = read_file(jobs[i], root, arena, bypass_cache); });
  }};
}

// Jobs with the same `path` address share a descriptor, and neighbouring ranges share a system call. A thread has one
// file open at a time. With `trims`, a range that runs past the end of its file is shortened instead of failing.
Step read_ranges(Span<ReadJob> jobs, nb::bytes folder, Arena& arena, bool trims) {
  return {[=, &arena, root = std::string(folder.c_str(), folder.size())](StepContext context) {
    context.rank -= kReadPriority;
    std::vector<ReadJob*> sorted(jobs.size);
    for (i64 i = 0; i < jobs.size; i++) sorted[i] = &jobs[i];
    std::sort(sorted.begin(), sorted.end(),
              [](ReadJob* a, ReadJob* b) { return std::tie(a->path, a->offset) < std::tie(b->path, b->offset); });
    // A seek is charged as so many bytes, so that scattered small reads from a slow disk still overlap.
    constexpr i64 kTaskBytes = 1 << 19, kSeekBytes = 1 << 15;
    std::vector<i64> starts;
    for (i64 i = 0, load = kTaskBytes; i < jobs.size; i++) {
      if (load >= kTaskBytes) starts.push_back(i), load = 0;
      const ReadJob &job = *sorted[i], &before = *sorted[greater<i64>(i - 1, 0)];
      bool follows = job.path == before.path && u64(job.offset) - before.offset - before.size <= kLargestGap;
      load += clamp<i64>(job.size, 0, kTaskBytes) + (follows ? 0 : kSeekBytes);
    }
    starts.push_back(jobs.size);
    context.only_copies = i64(starts.size()) * kTaskBytes <= kMostNarrowBytes;
    context.parallel_for(starts.size() - 1, 1, [&](i64 task) {
      read_sorted_ranges(sorted.data() + starts[task], sorted.data() + starts[task + 1], root, arena, trims);
    });
  }};
}

// Copies `sizes[i]` bytes from `sources[i]` to `targets[i]`.
Step copy_samples(Array target_table, Array source_table, Span<i64> sizes) {
  Span<Address> targets = table<Address>(target_table, sizes.size), sources = table<Address>(source_table, sizes.size);
  return {[=](StepContext context) {
    i64 total = 0;
    for (i64 size : sizes) total += size;
    constexpr i64 kTaskBytes = 1 << 18;
    if (total <= kTaskBytes) context.pool = nullptr;
    context.parallel_for(sizes.size, greater<i64>(sizes.size * kTaskBytes / (total + 1), 1), [&](i64 i) {
      if (sizes[i]) memcpy(at<u8>(targets[i]), at<u8>(sources[i]), sizes[i]);
    });
  }};
}

STOKER_TABLE(READ_JOB, ReadJob, path, offset, size, data, file_size, error);

STOKER_BINDINGS(module) {
  module.def("point_at_paths", [](Span<ReadJob> jobs, Span<u8> blob, Array start_table) {
    Grid<i64> starts(start_table, jobs.size);
    const Address paths = Address(blob.data);
    for (i64 i = 0; i < jobs.size; i++) jobs[i].path = paths + starts(i);
  });
  module.def("count_failed_reads", [](Span<ReadJob> jobs) {
    return std::count_if(jobs.begin(), jobs.end(), [](const ReadJob& job) { return job.error; });
  });
  module.def("describe_reads", [](Span<ReadJob> jobs, Array address_table, Array size_table) {
    Span<i64> addresses = table<i64>(address_table, jobs.size), sizes = table<i64>(size_table, jobs.size);
    for (i64 i = 0; i < jobs.size; i++) addresses[i] = jobs[i].data, sizes[i] = jobs[i].size;
  });
  module.def("read_files", read_files, nb::keep_alive<0, 1>(), nb::keep_alive<0, 3>());
  module.def("read_ranges", read_ranges, nb::keep_alive<0, 1>(), nb::keep_alive<0, 3>());
  module.def("copy_samples", copy_samples, nb::keep_alive<0, 1>(), nb::keep_alive<0, 2>(), nb::keep_alive<0, 3>());
}

}  // namespace stoker
