"""Tells how an output's boxes are written, from the operator that gave them."""

from stoker._graph.node import Edge

_KEEPING_FORMAT = frozenset(("_move", "cast", "copy", "pad", "reshape"))
_BY_LAYOUT = {"xyXY": "ltrb", "xyWH": "xywh"}


def find_box_format(edge: Edge) -> str | None:
    """Gives "ltrb" or "xywh"; or None if only the values can tell."""
    while edge.node.operator.operator_name in _KEEPING_FORMAT:
        edge = edge.node.inputs[0]
    operator = edge.node.operator
    given = operator.constants
    match operator.operator_name, edge.output:
        case "readers.coco", 1 if given.get("preprocessed_annotations"):
            return None  # they are as they were saved
        case ("readers.coco", 1) | ("bb_flip" | "bbox_paste", 0):
            return "ltrb" if given.get("ltrb") else "xywh"
        case ("random_bbox_crop", 2) | ("bbox_rotate", 0) | ("ssd_random_crop", 1):
            return _BY_LAYOUT.get(given.get("bbox_layout") or ("xyXY" if given.get("ltrb", True) else "xyWH"))
    return None
