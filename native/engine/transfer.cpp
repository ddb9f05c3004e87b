#include "engine/transfer.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

namespace stoker {
namespace {

constexpr i64 kSectorBytes = 4096;

struct OpenFile {
  int descriptor;
  ~OpenFile() {
    if (descriptor >= 0) close(descriptor);
  }
};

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

int read_file(ReadJob& job, const std::string& root, Arena& arena, bool bypass_cache) {
  const char* name = at<const char>(job.path);
  std::string path = root.empty() || name[0] == '/' ? name : root + '/' + name;
  OpenFile file{open_for_reading(path.c_str(), bypass_cache)};
  struct stat status;
  if (file.descriptor < 0 || fstat(file.descriptor, &status)) return errno;
  if (!S_ISREG(status.st_mode)) return S_ISDIR(status.st_mode) ? EISDIR : ESPIPE;
  i64 alignment = bypass_cache ? kSectorBytes : 64, room = ceil_div<i64>(status.st_size, alignment) * alignment;
  u8* data = arena.take(room, alignment);
  if (!data) return ENOMEM;
  i64 size = 0;
  while (size < status.st_size) {
    ssize_t got = read(file.descriptor, data + size, room - size);
    if (got == 0) break;
    if (got < 0 && errno != EINTR) return errno;
    size += greater<i64>(got, 0);
  }
  job.data = Address(data);
  job.size = size;
  return 0;
}

}  // namespace

u8* Arena::take(i64 bytes, i64 alignment) {
  i64 offset = demand_.fetch_add(bytes);
  if (offset + bytes <= capacity_ && block_ % alignment == 0) return at<u8>(block_ + offset);
  std::unique_ptr<u8[]> memory(new (std::nothrow) u8[bytes + alignment]);
  if (!memory) return nullptr;
  std::lock_guard lock(mutex_);
  overflow_.push_back(std::move(memory));
  return at<u8>(ceil_div<Address>(Address(overflow_.back().get()), alignment) * alignment);
}

Step read_files(Span<ReadJob> jobs, std::string root, Arena& arena, bool bypass_cache) {
  return {[=, &arena](StepContext context) {
    // Reads go before older batches' pixels, since nothing else about a batch can be planned without them.
    context.rank -= i64(1) << 60;
    i64 grain = context.pool ? clamp<i64>(jobs.size / (4 * context.pool->size()), 1, 4) : 1;
    context.parallel_for(jobs.size, grain,
                         [&](i64 i) { jobs[i].error = read_file(jobs[i], root, arena, bypass_cache); });
  }};
}

Step copy_samples(Span<Address> targets, Span<Address> sources, Span<i64> sizes) {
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

}  // namespace stoker
