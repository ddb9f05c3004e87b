"""A graph in Graphviz's language."""

from stoker._graph.graph import Graph
from stoker._graph.node import Edge
from stoker._text import printable

_COLORS = {"cpu": "lightblue", "mixed": "khaki", "gpu": "palegreen"}


def to_dot(graph: Graph, show_tensors: bool, use_colors: bool) -> str:
    numbers = {node: number for number, node in enumerate(graph.nodes)}

    def origin(edge: Edge) -> str:
        node, output = graph.resolve(edge)
        return f"tensor_{numbers[node]}_{output}" if show_tensors else f"operator_{numbers[node]}"

    lines = []
    for node, number in numbers.items():
        label = _quoted(node.site.spelling, *([node.name] if node.name else []), node.device)
        color = f", style=filled, fillcolor={_COLORS[node.device]}" if use_colors else ""
        lines.append(f"operator_{number} [label={label}{color}]")
        for output in range(node.operator.output_count if show_tensors else 0):
            lines.append(f"tensor_{number}_{output} [label={_quoted(f'{output}: {node.output_device}')}, shape=box]")
            lines.append(f"operator_{number} -> tensor_{number}_{output}")
        lines += [f"{origin(edge)} -> operator_{number}" for edge in node.inputs]
        lines += [
            f"{origin(edge)} -> operator_{number} [label={_quoted(name)}, style=dashed]"
            for name, edge in node.per_sample.items()
        ]
        if node.branch:
            lines.append(f"{origin(node.branch)} -> operator_{number} [style=dotted]")
    for index, edge in enumerate(graph.outputs):
        lines += [f'output_{index} [label="output {index}", shape=plain]', f"{origin(edge)} -> output_{index}"]
    return "digraph pipeline {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _quoted(*lines: str) -> str:
    """Graphviz gives a meaning to backslashes, quotes and HTML entities, even in a quoted label."""
    shown = (printable(str(line)) for line in lines)
    escaped = (line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in shown)
    return '"' + "\\n".join(escaped) + '"'
