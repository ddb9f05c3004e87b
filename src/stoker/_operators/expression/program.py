"""An element-wise expression that is not yet computed: a program for the stack machine in program.h."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from stoker import _native
from stoker._data.batch import Batch, Sources
from stoker._data.dtypes import DALIDataType, kernel_type
from stoker._device.kernels import ELEMENTS_PER_TEAM_TILE, ElementKernel, Kernel
from stoker._graph.call import Call, Deferred
from stoker._operators.expression.compiled import INSTRUCTION, compiled
from stoker._operators.expression.promotion import COMPARISONS, HALF_TYPES, common_type
from stoker._operators.tensor.gather import Gather

EXPRESSION = ElementKernel(_native.expression, Kernel("_operators/expression/program.cu", "expression"))
_COMPILED_FROM = 1 << 20  # elements in a batch: with fewer, a kernel of its own would not repay its compilation
_OPCODES = {name: number for number, name in enumerate(_native.OPCODES)}
_OPCODES |= {"fdiv": _OPCODES["div"], "fpow": _OPCODES["pow"]}
_SIGNED = (DALIDataType.INT8, DALIDataType.INT16, DALIDataType.INT32, DALIDataType.INT64)
_WIDE_INTEGERS = frozenset((DALIDataType.INT32, DALIDataType.INT64, DALIDataType.UINT32, DALIDataType.UINT64))


def _instruction(opcode: str, dtype: DALIDataType, places: Sequence[int] = (), to: int = 0, bits: bytes = b"") -> bytes:
    return INSTRUCTION.pack(_OPCODES[opcode], kernel_type(dtype), to, len(places), *(*places, 0, 0, 0, 0)[:4], bits)


@dataclass(slots=True)
class StackProgram:
    """Instructions that leave one value on the stack."""

    code: bytes
    dtype: DALIDataType
    loads: tuple[Any, ...] = ()  # batches
    depth: int = 1
    value: float | None = None  # if the program is a constant

    @staticmethod
    def load(batch: Batch) -> StackProgram:
        return StackProgram(_instruction("load", batch.dtype), batch.dtype, (batch,))

    @staticmethod
    def constant(value: np.ndarray, dtype: DALIDataType) -> StackProgram:
        return StackProgram(_instruction("constant", dtype, bits=value.tobytes()), dtype, value=value.item())

    def converted(self, dtype: DALIDataType) -> StackProgram:
        """Rounds and clamps, as `fn.cast` does."""
        if dtype == self.dtype:
            return self
        step = _instruction("convert", self.dtype, (0,), to=kernel_type(dtype))
        return StackProgram(self.code + step, dtype, self.loads, self.depth)

    def promoted(self, dtype: DALIDataType) -> StackProgram:
        if (self.dtype, dtype) == (DALIDataType.UINT64, DALIDataType.INT64):  # it wraps, as int64 arithmetic does
            return StackProgram(self.code, dtype, self.loads, self.depth)
        return self.converted(dtype)


_ZERO = StackProgram.constant(np.zeros((), np.int8), DALIDataType.INT8)


def apply_function(function: str, operands: Sequence[StackProgram]) -> StackProgram:
    outline = _outline(function, *[(each.code, each.dtype, each.depth, each.value) for each in operands])
    loads = tuple([batch for place in outline.loads for batch in operands[place].loads])
    return StackProgram(outline.code, outline.dtype, loads, outline.depth)


@lru_cache(1024)
def _outline(function: str, *operands: tuple[bytes, DALIDataType, int, float | None]) -> StackProgram:
    """In place of its loads, the result has the operands' places, in the order in which they are computed."""
    programs = [
        StackProgram(code, dtype, (place,), depth, value) for place, (code, dtype, depth, value) in enumerate(operands)
    ]
    return _apply(function, programs)


def _apply(function: str, operands: Sequence[StackProgram]) -> StackProgram:
    types = tuple(operand.dtype for operand in operands)
    common = common_type(function, types)
    if function in COMPARISONS and DALIDataType.UINT64 in types and common in _SIGNED:
        return _compare_across_signs(function, operands)
    if function in ("pow", "fpow") and operands[1].value == 2 and common == DALIDataType.FLOAT:
        function, operands = "square", operands[:1]
    if function == "mod" and common == DALIDataType.FLOAT and not _WIDE_INTEGERS.isdisjoint(types):
        # Rounding an integer to float32 first would give an unrelated remainder.
        return _apply("mod", [operand.converted(DALIDataType.FLOAT64) for operand in operands]).converted(common)
    if function == "invert" and common == DALIDataType.BOOL:
        function, operands = "eq", (operands[0], _ZERO.converted(common))
    computed = (
        DALIDataType.FLOAT if common in HALF_TYPES else DALIDataType.UINT8 if common == DALIDataType.BOOL else common
    )
    arguments = [operand.promoted(common).converted(computed) for operand in operands]
    if function in COMPARISONS:
        return _combine(function, arguments, DALIDataType.BOOL)
    return _combine(function, arguments, computed).converted(common)


def _compare_across_signs(function: str, operands: Sequence[StackProgram]) -> StackProgram:
    unsigned_first = operands[0].dtype == DALIDataType.UINT64
    unsigned, signed = operands if unsigned_first else operands[::-1]
    order = _combine("order", (unsigned, signed.converted(DALIDataType.INT64)), DALIDataType.INT8)
    return _combine(function, (order, _ZERO) if unsigned_first else (_ZERO, order), DALIDataType.BOOL)


def _combine(opcode: str, arguments: Sequence[StackProgram], result: DALIDataType) -> StackProgram:
    """The deepest argument goes first, so that a chain of any length needs only a short stack."""
    order = sorted(range(len(arguments)), key=lambda index: -arguments[index].depth)
    code, depth = b"", 0
    loads: tuple[Batch, ...] = ()
    for below, index in enumerate(order):
        argument = arguments[index]
        code, loads, depth = code + argument.code, loads + argument.loads, max(depth, below + argument.depth)
    places = [order.index(index) for index in range(len(arguments))]
    return StackProgram(code + _instruction(opcode, arguments[0].dtype, places), result, loads, depth)


class Expression(Deferred):
    def __init__(self, program: StackProgram, shapes: np.ndarray, layout: str, sources: Sources | None) -> None:
        self.program, self.dtype = program, program.dtype
        self.shapes, self.layout, self.sources = shapes, layout, sources

    @staticmethod
    def of(call: Call, value: Batch | Deferred) -> Expression:
        if isinstance(value, Expression):
            return value
        batch = call.concrete(value)
        return Expression(StackProgram.load(batch), batch.shapes, batch.layout, batch.sources)

    def cast(self, dtype: DALIDataType) -> Expression:
        return Expression(self.program.converted(dtype), self.shapes, self.layout, self.sources)

    def materialize(self, call: Call) -> Batch:
        code, loads = self.program.code, self.program.loads
        output = call.allocate(self.shapes, self.dtype, self.layout)
        output.sources, volumes = self.sources, output.volumes
        is_large = call.on_gpu and _native.total_of(volumes) >= _COMPILED_FROM
        own_kernel = compiled(code, kernel_type(self.dtype)) if is_large else None
        if call.on_gpu and not own_kernel and code == StackProgram.load(loads[0]).converted(self.dtype).code:
            # A lone cast need not wait for the much larger kernel to be compiled.
            Gather.of(loads[0].replace(shapes=volumes[:, None])).write(call, output)
            return output
        count = len(output)
        row_bytes = len(loads) * _native.OPERAND_BYTES
        operands = np.empty(count * row_bytes, np.uint8)
        for column, batch in enumerate(loads):
            addresses, shapes = np.ascontiguousarray(batch.addresses), np.ascontiguousarray(batch.shapes)
            _native.describe_operands(operands, column, addresses, shapes, output.shapes)
        jobs = np.empty(count, _native.EXPRESSION_JOB)
        jobs["count"], jobs["output"], jobs["output_type"] = volumes, output.addresses, kernel_type(self.dtype)
        jobs["program"], jobs["length"] = call.table(np.frombuffer(code, np.uint8)), len(code) // INSTRUCTION.size
        first = call.table(operands)
        jobs["operands"] = np.arange(first, first + operands.size, row_bytes)
        call.lane.keep(loads)
        if own_kernel:
            own_kernel.launch_tiles(call.lane, call.table(jobs), volumes, ELEMENTS_PER_TEAM_TILE)
        else:
            EXPRESSION.run(call.lane, jobs, call.on_gpu)
        return output
