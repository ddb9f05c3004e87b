// Finding the connected objects of a label map, and picking one.
#include <algorithm>
#include <numeric>

#include "_operators/random/stream.h"
#include "bindings/kernel.h"

namespace stoker {
namespace {

constexpr i32 kMaskAxes = 6;

struct ObjectJob {
  Address mask, classes, weights;  // i64 and float; either may be null
  i64 class_count, background, k_largest;
  u64 key, position;
  i32 type, ndim, ignores_class;
  float foreground_chance;
  i32 shape[kMaskAxes], least_size[kMaskAxes];
  i32 start[kMaskAxes], end[kMaskAxes];  // the result, which arrives as the whole mask and the background
  i64 label;
};

// A stretch of one row with one label. Joined runs form a tree whose root is the earliest.
struct Run {
  i32 begin, end;
  i64 label, parent;
};

struct Object {
  i64 label, volume;
  i32 start[kMaskAxes], end[kMaskAxes];
};

i64 root_of(std::vector<Run>& runs, i64 run) {
  while (runs[run].parent != run) run = runs[run].parent = runs[runs[run].parent].parent;
  return run;
}

// Joins touching runs of two rows, each given as a range of `runs`.
void join_rows(std::vector<Run>& runs, i64 a, i64 a_end, i64 b, i64 b_end) {
  while (a < a_end && b < b_end) {
    if (runs[a].label == runs[b].label && runs[a].begin < runs[b].end && runs[b].begin < runs[a].end) {
      i64 first = root_of(runs, a), second = root_of(runs, b);
      runs[greater(first, second)].parent = lesser(first, second);
    }
    (runs[a].end < runs[b].end ? a : b)++;
  }
}

// Compares the row with itself one pixel on, a word at a time.
template <class T>
i32 end_of_run(const T* row, i32 x, i32 width) {
  constexpr i32 kStep = 8 / sizeof(T);
  for (; x + kStep < width; x += kStep) {
    u64 here, next;
    memcpy(&here, row + x, 8), memcpy(&next, row + x + 1, 8);
    if (here != next) return x + 1 + __builtin_ctzll(here ^ next) / (8 * sizeof(T));
  }
  while (x + 1 < width && row[x + 1] == row[x]) x++;
  return x + 1;
}

// Calls `visit(row, coordinates)` for each row in memory order.
template <class Visit>
void for_each_row(const ObjectJob& job, i64 rows, Visit visit) {
  i32 place[kMaskAxes] = {};
  for (i64 row = 0; row < rows; row++) {
    visit(row, place);
    for (i32 axis = job.ndim - 2; axis >= 0 && ++place[axis] == job.shape[axis]; axis--) place[axis] = 0;
  }
}

// Pixels are neighbours if they share a face.
template <class T>
std::vector<Object> find_objects(const ObjectJob& job) {
  const i32 last = job.ndim - 1, width = job.shape[last];
  i64 rows = width > 0, row_strides[kMaskAxes];
  for (i32 axis = last - 1; axis >= 0; axis--) row_strides[axis] = rows, rows *= job.shape[axis];
  std::vector<Run> runs;
  std::vector<i64> firsts(rows + 1);
  for_each_row(job, rows, [&](i64 row, const i32* place) {
    const T* pixels = at<const T>(job.mask) + row * width;
    const bool is_plain = !memcmp(pixels, pixels + 1, (width - 1) * sizeof(T));
    for (i32 x = 0, end; x < width; x = end) {
      end = is_plain ? width : end_of_run(pixels, x, width);
      if (i64(pixels[x]) != job.background) runs.push_back({x, end, i64(pixels[x]), i64(runs.size())});
    }
    firsts[row + 1] = runs.size();
    for (i32 axis = 0; axis < last && firsts[row] < firsts[row + 1]; axis++) {
      const i64 other = row - row_strides[axis];
      if (place[axis]) join_rows(runs, firsts[other], firsts[other + 1], firsts[row], firsts[row + 1]);
    }
  });

  // A parent comes before its child, so by then it holds its object's number.
  std::vector<Object> objects;
  for_each_row(job, rows, [&](i64 row, const i32* place) {
    for (i64 i = firsts[row]; i < firsts[row + 1]; i++) {
      Run& run = runs[i];
      if (run.parent == i) {
        run.parent = objects.size();
        objects.push_back({run.label, 0, {}, {}});
        std::copy_n(job.shape, kMaskAxes, objects.back().start);
      } else {
        run.parent = runs[run.parent].parent;
      }
      Object& object = objects[run.parent];
      for (i32 axis = 0; axis <= last; axis++) {
        object.start[axis] = lesser(object.start[axis], axis < last ? place[axis] : run.begin);
        object.end[axis] = greater(object.end[axis], axis < last ? place[axis] + 1 : run.end);
      }
    }
  });
  return objects;
}

template <class Predicate>
void drop(std::vector<Object>& objects, Predicate is_dropped) {
  objects.erase(std::remove_if(objects.begin(), objects.end(), is_dropped), objects.end());
}

// Leaves the objects of one class, drawn from those that have any.
void keep_one_class(const ObjectJob& job, RandomStream& stream, std::vector<Object>& objects) {
  std::vector<i64> present;
  for (const Object& object : objects) present.push_back(object.label);
  std::sort(present.begin(), present.end());
  present.erase(std::unique(present.begin(), present.end()), present.end());
  std::vector<double> weights(present.size(), job.classes || job.weights ? 0 : 1);
  for (i64 i = 0; i < job.class_count; i++) {
    i64 label = job.classes ? at<const i64>(job.classes)[i] : i + (job.background >= 0 && i >= job.background);
    auto found = std::lower_bound(present.begin(), present.end(), label);
    if (found == present.end() || *found != label) continue;
    weights[found - present.begin()] += job.weights ? at<const float>(job.weights)[i] : 1;
  }
  std::partial_sum(weights.begin(), weights.end(), weights.begin());
  if (weights.empty()) return;
  size_t chosen = std::upper_bound(weights.begin(), weights.end(), stream.unit() * weights.back()) - weights.begin();
  drop(objects, [&](const Object& object) { return chosen == present.size() || object.label != present[chosen]; });
}

void pick_object(ObjectJob& job) {
  RandomStream stream(job.key, job.position);
  if (stream.unit() >= job.foreground_chance) return;
  std::vector<Object> objects;
  with_type(job.type, [&](auto tag) {
    using T = decltype(tag);
    if constexpr (std::is_integral_v<T>)
      objects = find_objects<std::conditional_t<std::is_same_v<T, bool>, u8, T>>(job);
  });
  for (Object& object : objects) {
    object.volume = 1;
    for (i32 axis = 0; axis < job.ndim; axis++) {
      i32 size = object.end[axis] - object.start[axis];
      object.volume *= size >= job.least_size[axis] ? size : 0;
    }
  }
  drop(objects, [](const Object& object) { return !object.volume; });
  if (!job.ignores_class) keep_one_class(job, stream, objects);
  if (objects.empty()) return;
  i64 count = objects.size();
  if (job.k_largest && job.k_largest < count) {
    std::stable_sort(objects.begin(), objects.end(), [](auto& a, auto& b) { return a.volume > b.volume; });
    count = job.k_largest;
  }
  const Object& chosen = objects[stream.below(count)];
  std::copy_n(chosen.start, job.ndim, job.start), std::copy_n(chosen.end, job.ndim, job.end);
  job.label = chosen.label;
}

}  // namespace

STOKER_TABLE(OBJECT_JOB, ObjectJob, mask, classes, weights, class_count, background, k_largest, key, position, type,
             ndim, ignores_class, foreground_chance, shape, least_size, start, end, label);

STOKER_BINDINGS(module) { bind_samples<ObjectJob>(module, "pick_objects", pick_object, 1); }

}  // namespace stoker
