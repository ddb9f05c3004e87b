#include "_operators/expression/program.h"

#include "bindings/kernel.h"
#include "instruction_set.h"

namespace stoker {
namespace {

constexpr i32 kWidth = 1024;

template <class T>
void load_repeated(T* __restrict to, const Operand& operand, i64 first, i64 count) {
  const T* source = at<const T>(operand.address);
  if (operand.rank == 1) {
    for (i64 i = 0; i < count; i++) to[i] = *source;
    return;
  }
  const i64 run = operand.extent[0], step = operand.stride[0];
  if (operand.rank == 2 && step && run < count) {  // a value for each channel, as a rule
    for (i64 i = 0, from = first % run; i < run; i++, from = from + 1 == run ? 0 : from + 1) to[i] = source[from];
    for (i64 done = run; done < count; done *= 2) memcpy(to + done, to, lesser(done, count - done) * sizeof(T));
    return;
  }
  for (i64 done = 0; done < count;) {
    i64 column = (first + done) % run, rows = operand.extent[1] - (first + done) / run % operand.extent[1];
    const T* row = source + operand_offset(operand, first + done - column);
    for (; rows && done < count; rows--, row += operand.stride[1], column = 0) {
      if (run == 3 && !column && !step && done + 3 <= count) {  // a mask over colour pixels
        to[done] = to[done + 1] = to[done + 2] = *row;
        done += 3;
        continue;
      }
      i64 size = lesser(run - column, count - done);
      if (step) {
        memcpy(to + done, row + column, size * sizeof(T));
      } else {
        for (i64 i = 0; i < size; i++) to[done + i] = *row;
      }
      done += size;
    }
  }
}

inline void run_range(const ExpressionJob& job, i64 begin, i64 end) {
  alignas(64) u64 buffers[kStackDepth][2][kWidth];
  const i64 size = type_size(job.output_type);
  for (i64 first = begin; first < end; first += kWidth) {
    const i32 count = lesser<i64>(kWidth, end - first);
    void* output = at<void>(job.output + first * size);
    const void* results = run_program(job, buffers, count, output, [&](const Operand& operand, i32 type, void* spare) {
      if (operand.rank == 1 && operand.stride[0]) return at<void>(operand.address + first * type_size(type));
      with_width(type, [&](auto tag) { load_repeated(static_cast<decltype(tag)*>(spare), operand, first, count); });
      return spare;
    });
    if (results != output) memcpy(output, results, count * size);
  }
}

}  // namespace

// Says how to read a sample of `shape` for an output of `output_shape`. False if that takes too many axes.
bool describe_operand(Operand& operand, const i64* shape, i64 ndim, const i64* output_shape, i64 output_ndim) {
  i64 rank = 0, stride = 1;
  for (i64 back = 1; back <= output_ndim; back++) {
    i64 extent = output_shape[output_ndim - back];
    if (extent == 1) continue;
    bool repeats = back > ndim || shape[ndim - back] == 1;
    if (rank && repeats == !operand.stride[rank - 1]) {
      operand.extent[rank - 1] *= extent;
    } else {
      if (rank == kOperandAxes) return false;
      operand.extent[rank] = extent, operand.stride[rank++] = repeats ? 0 : stride;
    }
    if (!repeats) stride *= extent;
  }
  if (!rank) operand.extent[0] = operand.stride[0] = rank = 1;
  operand.rank = rank;
  return true;
}

void compute_range(const ExpressionJob& job, i64 begin, i64 end) {
  vectorized([&] { run_range(job, begin, end); });
}

STOKER_TABLE(EXPRESSION_JOB, ExpressionJob, count, output, program, operands, length, output_type);

STOKER_BINDINGS(module) {
#define APPEND_NAME(name) opcodes.append(#name);
  nb::list opcodes;
  STOKER_OPCODES(APPEND_NAME)
  module.attr("OPCODES") = opcodes;
  module.attr("STACK_DEPTH") = kStackDepth;
  module.attr("OPERAND_BYTES") = sizeof(Operand);

  // Fills one column of a table that has a row of operands for each sample.
  module.def("describe_operands", [](Array operand_table, i64 column, Span<Address> addresses, Span<i64> shapes,
                                     Span<i64> output_shapes) {
    Span<Operand> operands = table<Operand>(operand_table);
    for (i64 i = 0, count = addresses.size; i < count; i++) {
      i64 ndim = shapes.size / count, output_ndim = output_shapes.size / count;
      Operand& operand = operands[i * (operands.size / count) + column];
      operand.address = addresses[i];
      if (!describe_operand(operand, shapes.data + i * ndim, ndim, output_shapes.data + i * output_ndim, output_ndim)) {
        throw nb::value_error("an operand switches between repeated and full axes too often. Reshape it first.");
      }
    }
  });
  bind_elements<ExpressionJob>(module, "expression");
}

}  // namespace stoker
