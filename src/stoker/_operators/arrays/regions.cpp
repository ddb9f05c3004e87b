// Gathers from files, a block at a time. Each block is cut down and flipped while it is still in the cache.
#include "_operators/tensor/gather_rows.h"
#include "bindings/kernel.h"
#include "engine/transfer.h"
#include "scratch.h"

namespace stoker {

namespace {

constexpr i64 kBlockBytes = 1 << 17, kLeastTaskBytes = 1 << 19;

// A gather in parts that each take one read: up to `slices` places on `axis`, and all of the later axes.
class Blocks {
 public:
  // The job's `source` is an offset in the file, whose array is in C order.
  explicit Blocks(const GatherJob& job) : job_(job), size_(type_size(job.source_type)) {
    for (i64 span = size_;; axis_--) {
      const i64 step = greater<i64>(std::abs(job.stride[axis_]), 1) * size_;
      const i64 inside = job.end[axis_] - job.begin[axis_];
      const bool skips = inside > 1 && step - span > kLargestGap;
      slices_ = skips ? 1 : greater<i64>(kBlockBytes / step, 1);
      span += greater<i64>(inside - 1, 0) * step;
      if (skips || span > kBlockBytes || !axis_) break;
    }
    count = per_axis_ = ceil_div(job.shape[axis_], slices_);
    for (i32 axis = 0; axis < axis_; axis++) count *= job.shape[axis];
  }

  GatherJob operator[](i64 number) const {
    GatherJob block = job_;
    i64 rest = number / per_axis_, output_stride = type_size(job_.output_type);
    block.count = 1;
    for (i32 axis = kGatherAxes - 1; axis >= 0; axis--) {
      i64 first = 0, &length = block.shape[axis];
      if (axis == axis_) first = number % per_axis_ * slices_, length = lesser(slices_, length - first);
      if (axis < axis_) first = rest % length, rest /= length, length = 1;
      block.source += first * job_.stride[axis] * size_, block.output += first * output_stride;
      for (i64* bound : {block.begin + axis, block.end + axis}) *bound = clamp<i64>(*bound - first, 0, length);
      block.count *= length, output_stride *= job_.shape[axis];
    }
    return block;
  }

  i64 count;

 private:
  const GatherJob& job_;
  i64 size_, slices_, per_axis_;
  i32 axis_ = kGatherAxes - 1;
};

void gather_past_cache(GatherJob block) {
  thread_local Scratch scratch;
  const i64 bytes = block.count * type_size(block.output_type);
  if (bytes > 2 * kBlockBytes) return compute_range(block, 0, block.count);  // it is mostly padding
  u8* const output = at<u8>(block.output);
  block.output = Address(scratch.reserve(bytes));
  compute_range(block, 0, block.count);
  copy_past_cache(output, at<u8>(block.output), bytes);
}

// Leaves the range that it tried in `range`, with any error.
void read_block(GatherJob block, const OpenFile& file, ReadJob& range, bool is_large) {
  const i64 size = type_size(block.source_type);
  bool is_empty = false, is_plain = block.source_type == block.output_type;
  range.offset = block.source, range.size = size;
  for (i32 axis = 0; axis < kGatherAxes; axis++) {
    const i64 step = block.stride[axis] * size, inside = block.end[axis] - block.begin[axis];
    range.offset += step * (step < 0 ? block.end[axis] - 1 : block.begin[axis]);
    range.size += std::abs(step) * (inside - 1);
    is_empty |= inside <= 0, is_plain &= inside == block.shape[axis] && (step >= 0 || inside == 1);
  }
  is_plain &= range.size == block.count * size;
  if (!is_empty) {
    thread_local Scratch scratch;
    range.data = is_plain ? block.output : Address(scratch.reserve(range.size));
    if ((range.error = read_range(range, file.descriptor)) || is_plain) return;
    block.source += range.data - range.offset;
  }
  is_large ? gather_past_cache(block) : compute_range(block, 0, block.count);
}

Step read_regions(Span<ReadJob> files, Span<GatherJob> jobs, nb::bytes folder) {
  if (files.size != jobs.size) throw nb::value_error("a job table has the wrong size");
  return {[=, root = std::string(folder.c_str(), folder.size())](const StepContext& context) {
    struct Task {
      i64 sample, begin, end;
    };
    std::vector<Task> tasks;
    auto bytes_of = [](const GatherJob& job) { return job.count * type_size(job.source_type); };
    i64 total = 0;
    for (const GatherJob& job : jobs) total += bytes_of(job);
    // Each task opens its file, so there are only enough of them to keep the workers even.
    const i64 share = greater(total / (context.pool ? 4 * context.pool->size() : 1), kLeastTaskBytes);
    for (i64 i = 0; i < jobs.size; i++) {
      if (!jobs[i].count) continue;
      const i64 count = Blocks(jobs[i]).count, step = ceil_div(count, ceil_div(bytes_of(jobs[i]), share));
      for (i64 begin = 0; begin < count; begin += step) tasks.push_back({i, begin, lesser(begin + step, count)});
    }
    std::mutex mutex;
    context.parallel_for(tasks.size(), 1, [&](i64 task) {
      const auto [sample, begin, end] = tasks[task];
      const Blocks blocks(jobs[sample]);
      const OpenFile file(at<const char>(files[sample].path), root, false);
      ReadJob range{};
      range.error = file.error;
      for (i64 number = begin; number < end && !range.error; number++)
        read_block(blocks[number], file, range, total > kLargestCached);
      if (!range.error) return;
      std::lock_guard lock(mutex);
      ReadJob& report = files[sample];
      report.offset = range.offset, report.size = range.size, report.error = range.error;
      report.file_size = lesser(file.size, range.file_size);
    });
  }};
}

}  // namespace

STOKER_BINDINGS(module) { module.def("read_regions", read_regions, nb::keep_alive<0, 1>(), nb::keep_alive<0, 2>()); }

}  // namespace stoker
