// The CPU's side of expressions and concatenations.
#pragma once
#include "_operators/expression/program.h"
#include "_operators/tensor/place.h"

namespace stoker {

// Says how to read a sample of `shape` for an output of `output_shape`. False if that takes too many axes.
bool describe_operand(Operand& operand, const i64* shape, i64 ndim, const i64* output_shape, i64 output_ndim);

void compute_range(const ExpressionJob& job, i64 begin, i64 end);
void compute_range(const PlaceJob& job, i64 begin, i64 end);

}  // namespace stoker
