"""Your own operators. See docs/custom-operators.md.

`operator` makes one from a function. The other names are what stoker's own operators are declared with.
"""

from stoker._data.batch import Batch
from stoker._graph.arguments import REQUIRED, Arg
from stoker._graph.call import Call
from stoker._graph.operator import Input, Operator, Output, Plan, RandomOperator
from stoker.custom._declare import operator
from stoker.custom._samples import Spec

__all__ = [
    "REQUIRED",
    "Arg",
    "Batch",
    "Call",
    "Input",
    "Operator",
    "Output",
    "Plan",
    "RandomOperator",
    "Spec",
    "operator",
]
