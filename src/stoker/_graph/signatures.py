"""The signature of an operator's function."""

from inspect import Parameter, Signature

from stoker._graph.arguments import REQUIRED
from stoker._graph.operator import Operator


def signature_of(declaration: type[Operator]) -> Signature:
    parameters = [
        Parameter(declared.name, Parameter.POSITIONAL_ONLY, default=None if declared.optional else Parameter.empty)
        for declared in declaration.inputs
    ]
    if declaration.variadic:
        parameters[-1] = Parameter(parameters[-1].name, Parameter.VAR_POSITIONAL)
    defaults = {"device": None, "name": None} | {name: arg.default for name, arg in declaration.arguments.items()}
    for name, default in defaults.items():
        parameters.append(
            Parameter(name, Parameter.KEYWORD_ONLY, default=Parameter.empty if default is REQUIRED else default)
        )
    return Signature(parameters)
