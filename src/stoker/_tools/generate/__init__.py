"""What scripts/generate writes from the operators' declarations."""

from stoker._graph.operator import REGISTRY, Operator, is_built_in


def public_operators() -> dict[str, type[Operator]]:
    return {name: REGISTRY[name] for name in sorted(REGISTRY) if name[0] != "_" and is_built_in(REGISTRY[name])}
