// The CPU's way through a sample's columns. Narrow rows are laid side by side, so that they fill whole vectors.
#pragma once
#include <algorithm>
#include <vector>

#include "_operators/tensor/reduce.h"
#include "engine/step.h"
#include "span.h"

namespace stoker {

constexpr i64 kWidestStrip = 1024;

// One chunk of one slab.
struct Chunk {
  i64 first, rows;
  i64 column;  // the first, in (outer, inner)

  Chunk(const Slabs& slabs, i64 number) {
    i64 outer = slabs.chunks == 1 ? number : number / slabs.chunks, row = (number - outer * slabs.chunks) * slabs.chunk;
    first = (outer * slabs.length + row) * slabs.inner;
    rows = lesser(slabs.chunk, slabs.length - row);
    column = outer * slabs.inner;
  }
};

// How many rows to lay side by side: a power of two.
inline i64 rows_abreast(i64 rows, i64 inner) {
  const i64 wanted = rows * inner >= 16384 ? 256 : 32;
  i64 abreast = 1;
  while (abreast * inner < wanted && abreast * 2 <= rows) abreast *= 2;
  return abreast;
}

// Fills `to` with the values of `width` columns, `abreast` times over.
inline void repeat_columns(float* to, const Columns& columns, i64 first, i64 width, i64 abreast) {
  const float* values = at<const float>(columns.values) + first * columns.step;
  if (!columns.values || !columns.step || width == 1) {
    std::fill_n(to, width * abreast, columns.values ? *values : 0.0f);
    return;
  }
  for (i64 copy = 0; copy < abreast; copy++) std::copy_n(values, width, to + copy * width);
}

template <class Reducer, i32 kRows, class Element>
typename Reducer::Term combine_rows(const Element* source, i64 pitch, float centre) {
  if constexpr (kRows == 1) {
    return Reducer::term(widen(*source), centre);
  } else {
    return Reducer::combine(combine_rows<Reducer, kRows / 2>(source, pitch, centre),
                            combine_rows<Reducer, kRows / 2>(source + kRows / 2 * pitch, pitch, centre));
  }
}

template <class Reducer, i32 kRows, class Element, class Total>
void add_rows(Total* __restrict totals, const Element* source, i64 pitch, i64 width, const float* centres) {
  for (i64 i = 0; i < width; i++)
    totals[i] = Reducer::combine(totals[i], Total(combine_rows<Reducer, kRows>(source + i, pitch, centres[i])));
}

// Reduces `rows` rows of `inner` elements into `results`. `column` is the place of the first in `centres`.
template <class Reducer, class Element, class Total>
void reduce_rows(Total* results, const Element* source, i64 rows, i64 inner, const Columns& centres, i64 column) {
  if (rows * inner < 32) {
    for (i64 i = 0; i < inner; i++) {
      float centre = centres.values ? at<const float>(centres.values)[(column + i) * centres.step] : 0.0f;
      Total total = Reducer::start();
#pragma GCC unroll 1
      for (i64 row = 0; row < rows; row++)
        total = Reducer::combine(total, Total(Reducer::term(widen(source[row * inner + i]), centre)));
      results[i] = total;
    }
    return;
  }
  constexpr i32 kRows = sizeof(Element) == 1 ? 8 : 4;
  const i64 abreast = rows_abreast(rows, inner), pitch = abreast * inner, end = rows * inner;
  alignas(32) Total totals[kWidestStrip];
  alignas(32) float repeated[kWidestStrip];
  for (i64 left = 0; left < inner; left += kWidestStrip) {
    const i64 columns = lesser(kWidestStrip, inner - left), width = columns * abreast;
    repeat_columns(repeated, centres, column + left, columns, abreast);
    std::fill_n(totals, width, Reducer::start());
    i64 done = 0;
    for (; done + kRows * pitch <= end; done += kRows * pitch)
      add_rows<Reducer, kRows>(totals, source + left + done, pitch, width, repeated);
    for (; done < end; done += pitch)
      add_rows<Reducer, 1>(totals, source + left + done, pitch, lesser(width, end - done), repeated);
    for (i64 half = width / 2; half >= columns; half /= 2) {
      for (i64 i = 0; i < half; i++) totals[i] = Reducer::combine(totals[i], totals[half + i]);
    }
    std::copy_n(totals, columns, results + left);
  }
}

// Calls `work(job, first, last)` on runs of chunks, in parallel.
template <class Job>
Step for_each_chunk(Span<Job> jobs, void (*work)(const Job&, i64, i64)) {
  return {[=](const StepContext& context) {
    constexpr i64 kTaskElements = 1 << 17;
    struct Task {
      const Job* job;
      i64 first, last;
    };
    std::vector<Task> tasks;
    i64 total = 0;
    for (const Job& job : jobs) {
      const Slabs& slabs = job.slabs;
      if (!slabs.inner) continue;
      i64 count = slabs.outer * slabs.chunks, size = clamp<i64>(slabs.length, 1, slabs.chunk) * slabs.inner;
      for (i64 first = 0, run = ceil_div(kTaskElements, size); first < count; first += run)
        tasks.push_back({&job, first, lesser(first + run, count)});
      total += count * size;
    }
    i64 count = tasks.size(), grain = greater<i64>(count * (kTaskElements / 4) / (total + 1), 1);
    context.parallel_for(count, grain, [&](i64 i) { work(*tasks[i].job, tasks[i].first, tasks[i].last); });
  }};
}

}  // namespace stoker
