"""Turns a stack program into a kernel of its own, which keeps every value in registers."""

import struct
from functools import lru_cache

from stoker import _native
from stoker._data.dtypes import DALIDataType, numpy_dtype
from stoker._device.compiler import Text
from stoker._device.kernels import Kernel
from stoker._operators.expression.promotion import COMPARISONS

INSTRUCTION = struct.Struct("8B8s")  # Instruction in program.h
_MOST_STEPS = 128
_TYPES = dict(  # Type in convert.h
    enumerate(("u8", "u16", "u32", "u64", "i8", "i16", "i32", "i64", "Half", "float", "double", "bool"))
) | {int(DALIDataType.BFLOAT16): "BFloat"}
_SOURCE = """#include "_operators/expression/compiled.cuh"
using namespace stoker;
STOKER_SHARED void compute_job(const ExpressionJob& job, Team<i64> team) {{
  {for_job}
  for_each_pack<{width}>(team, job.count, job.output, sizeof({output}), [&](auto width, i64 first) {{
    {for_pack}
    store_pack(at<{output}>(job.output) + first, pack_of(width, [&](i32 i) {{
      {for_element}
      return bit_cast<{output}>({result});
    }}));
  }});
}}
STOKER_TEAM_KERNEL(expression, 4, ExpressionJob)
"""


@lru_cache
def compiled(code: bytes, output_type: int) -> Kernel | None:
    """None for a program that is left to the stack machine."""
    steps = list(INSTRUCTION.iter_unpack(code))
    if len(steps) > _MOST_STEPS or any(_native.OPCODES[step[0]] == "order" for step in steps):
        return None
    for_job: list[str] = []
    for_pack: list[str] = []
    for_element: list[str] = []
    stack: list[str] = []
    for number, (opcode, kind, result_kind, arity, *places, _, _) in enumerate(steps):
        name, element, top = _native.OPCODES[opcode], _TYPES[kind], len(stack) - arity
        arguments = [f"bit_cast<{element}>({stack[top + place]})" for place in places] if arity else []
        stack[top:] = [value := f"value{number}"]
        if name == "constant":
            for_job.append(f"const auto {value} = constant_at<{element}>(job, {number});")
        elif name == "load":
            for_job.append(f"const OperandReader<{element}> reader{number}(job, {len(for_pack)});")
            for_pack.append(f"const auto pack{number} = reader{number}.load(width, first);")
            for_element.append(f"const auto {value} = pack{number}[i];")
        elif name == "convert":
            for_element.append(f"const auto {value} = convert_element<{_TYPES[result_kind]}>({arguments[0]});")
        else:
            result = "u8" if name in COMPARISONS else element
            function = f"Opcode({opcode})"
            for_element.append(f"const auto {value} = applied<{result}>({function}, {', '.join(arguments)});")
    widest = max(numpy_dtype(DALIDataType(kind)).itemsize for kind in (output_type, *(step[1] for step in steps)))
    source = _SOURCE.format(
        for_job="\n".join(for_job),
        for_pack="\n".join(for_pack),
        for_element="\n".join(for_element),
        width=max(16 // widest, 4),
        output=_TYPES[output_type],
        result=stack[0],
    )
    return Kernel(Text("expression.cu", source), "expression")
