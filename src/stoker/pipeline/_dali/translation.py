"""Traces the steps of DALI's file again, as stoker's nodes."""

from typing import Any

from stoker._graph.node import CallSite, Edge, Node
from stoker._graph.tracing import TRACES, DataNode, edge_of, in_current_branch, internal_node, make_node, moved
from stoker.errors import InvalidValue
from stoker.pipeline._core import TraceFrame
from stoker.pipeline._dali.definition import OperatorDefinition, TensorName, parse
from stoker.pipeline._dali.operators import plain_schema, translate
from stoker.pipeline._dali.wire import Malformed


def load(data: bytes) -> tuple[dict[str, Any], list[Node], list[Edge]]:
    """The saved arguments of `Pipeline`, the nodes, and the outputs."""
    translator, outer = _Translator(), TRACES.branch
    TRACES.stack.append(TraceFrame(None, translator.nodes))
    try:
        definition = parse(data)
        for step in definition.steps:
            translator.add(step)
        return definition.options, translator.nodes, list(map(translator.output, definition.outputs))
    except Malformed as error:
        raise InvalidValue(
            f"Cannot load DALI's serialized pipeline. It is damaged: {error}. Use another copy."
        ) from None
    finally:
        TRACES.stack.pop()
        TRACES.branch = outer


class _Translator:
    """DALI splits and merges batches, where stoker's nodes belong to a branch: that of their inputs."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self._made: dict[str, Edge] = {}
        self._branches: dict[Edge, Node] = {}  # by condition

    def add(self, step: OperatorDefinition) -> None:
        schema = plain_schema(step.schema)
        site = _site(step, schema)
        inputs = [self._edge(tensor, site) for tensor in step.inputs]
        per_sample = {name: self._edge(tensor, site) for name, tensor in step.per_sample.items()}
        try:
            edges = self._outputs_of(step, schema, inputs, per_sample, site)
            if len(step.outputs) > len(edges):
                raise ValueError(f"it has {len(step.outputs)} outputs in the file, and gives only {len(edges)}.")
        except (TypeError, ValueError, LookupError, OverflowError) as error:
            cause = f"an argument is missing or out of place ({error})." if isinstance(error, LookupError) else error
            raise InvalidValue(f"Cannot load DALI's serialized pipeline. {site.locate(str(cause))}") from error
        for tensor, edge in zip(step.outputs, edges, strict=False):
            if self._made.setdefault(tensor.name, edge) is not edge:
                raise Malformed(f"two operators give {tensor.name!r:.60}")

    def output(self, tensor: TensorName) -> Edge:
        edge = self._edge(tensor, CallSite.here("Pipeline.deserialize"))
        if edge.node.branch is not None:
            raise InvalidValue(
                f"Cannot load DALI's serialized pipeline. Its output {tensor.name!r:.60} has only the samples of one "
                "branch. Merge the branches before returning it."
            )
        return edge

    def _edge(self, tensor: TensorName, site: CallSite) -> Edge:
        if tensor.name not in self._made:
            raise Malformed(f"{tensor.name!r:.60} is used before any operator gives it")
        return _on(self._made[tensor.name], tensor.device, site)

    def _outputs_of(
        self, step: OperatorDefinition, schema: str, inputs: list[Edge], per_sample: dict[str, Edge], site: CallSite
    ) -> list[Edge]:
        if schema == "conditional.ValidateLogical":
            return inputs
        if schema == "conditional.Split":
            return self._split(inputs[0], self._branch(per_sample["predicate"], site), site)
        if schema == "conditional.Merge":
            return [self._merge(inputs, self._branch(per_sample["predicate"], site), site)]
        given = step.arguments | {name: DataNode(edge) for name, edge in per_sample.items()}
        declaration, operands, arguments = translate(schema, list(map(DataNode, inputs)), given)
        for place, declared in enumerate(declaration.inputs[: len(operands)]):
            if declared.on_host:
                operands[place] = DataNode(_on(edge_of(operands[place]), "cpu", site))
        # A source keeps even a generated name, since that is how it is fed.
        if not step.name.startswith("__") or schema == "ExternalSource":
            arguments["name"] = step.name
        branches = {edge.node.branch for edge in (*inputs, *per_sample.values())}
        if len(branches) > 1:
            raise ValueError("its inputs come from different branches of a condition. Merge them first.")
        TRACES.branch = next(iter(branches), None)
        node = make_node(declaration, list(operands), arguments, site)
        return [Edge(node, output) for output in range(node.operator.output_count)]

    def _branch(self, condition: Edge, site: CallSite) -> Node:
        if condition not in self._branches:
            on_host = _on(condition, "cpu", site)
            self._branches[condition] = internal_node("_branch", "cpu", [on_host], site)
        return self._branches[condition]

    def _split(self, data: Edge, branch: Node, site: CallSite) -> list[Edge]:
        sides = []
        for side in range(2):
            TRACES.branch = Edge(branch, side)
            sides.append(in_current_branch(data, site))
        return sides

    def _merge(self, inputs: list[Edge], branch: Node, site: CallSite) -> Edge:
        sides = [Edge(branch, 0), Edge(branch, 1)]
        if [edge.node.branch for edge in inputs] != sides:
            raise ValueError("it must join the two sides that a split by the same predicate gave, in their order.")
        device = "gpu" if any(edge.device == "gpu" for edge in inputs) else "cpu"
        values = [_on(edge, device, site) for edge in inputs]
        TRACES.branch = branch.branch
        return Edge(internal_node("_merge", device, sides + values, site), 0)


def _on(edge: Edge, device: str, site: CallSite) -> Edge:
    """Also makes the edge's branch the current one."""
    TRACES.branch = edge.node.branch
    return moved(edge, device, site)


def _site(step: OperatorDefinition, schema: str) -> CallSite:
    """DALI records the stack at which each operator was called."""
    match step.arguments.get("_origin_stack_filename"), step.arguments.get("_origin_stack_lineno"):
        case [*_, str(file)], [*_, int(line)]:
            return CallSite(f"{schema:.80}", file, line)
    return CallSite.here(f"{schema:.80}")
