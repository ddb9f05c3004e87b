// The parts of the kernels that compiled.py writes, one for each expression.
#pragma once
#include "_device/packs.cuh"
#include "_operators/expression/program.h"

namespace stoker {

template <class T>
class OperandReader {
 public:
  STOKER_SHARED OperandReader(const ExpressionJob& job, i32 number)
      : operand_(at<const Operand>(job.operands)[number]),
        data_(at<const T>(operand_.address)),
        step_(operand_.rank == 1 ? i32(operand_.stride[0]) : -1) {}

  template <i32 kCount>
  STOKER_SHARED Pack<T, kCount> load(Width<kCount> width, i64 first) const {
    if (step_ == 1) return load_pack(width, data_ + first);
    if (step_ == 0) return pack_of(width, [&](i32) { return *data_; });
    return pack_of(width, [&](i32 i) { return data_[operand_offset(operand_, first + i)]; });
  }

 private:
  const Operand& operand_;
  const T* data_;
  i32 step_;  // -1 if it varies
};

// Constants stay in the program, so that one kernel serves all their values.
template <class T>
STOKER_SHARED T constant_at(const ExpressionJob& job, i32 step) {
  return bit_cast<T>(at<const Instruction>(job.program)[step].bits);
}

template <class Result, class T>
STOKER_SHARED Result applied(Opcode opcode, T a, T b, T c) {
  Result result;
  apply_function<T>(opcode, {&result, &a, &b, &c, 1});
  return result;
}

}  // namespace stoker
