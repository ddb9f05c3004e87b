"""fn.segmentation.random_object_bbox."""

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import kernel_type, numpy_dtype
from stoker._graph.arguments import Arg, hint
from stoker._graph.call import Call, require
from stoker._graph.operator import Input, RandomOperator
from stoker._operators.checks import chances
from stoker._operators.ragged import ragged_argument

_MOST_AXES = _native.OBJECT_JOB["shape"].shape[0]
_INT32 = np.iinfo(np.int32)


class RandomObjectBBox(RandomOperator, name="segmentation.random_object_bbox"):
    """Picks an object in a label map, and gives its bounding box as int32.

    An object is a set of pixels with one label that are connected through their faces. A class is drawn from those
    that have an object, and then one of its objects. If there is none, the box covers the whole input.
    """

    inputs = (Input("labels", f"Whole numbers or booleans, with 1 to {_MOST_AXES} dimensions."),)
    devices = ("cpu",)
    format = Arg(
        str,
        "anchor_shape",
        "Two outputs, 'anchor_shape' or 'start_end'; or 'box', one that holds the start and then the end.",
        choices=("anchor_shape", "start_end", "box"),
    )
    output_class = Arg(bool, False, "Also gives the object's label, or the background's if none was picked.")
    foreground_prob = Arg(float, 1.0, "The chance of looking for an object at all.", per_sample=True)
    background = Arg(
        int, 0, "The label of no object. If `classes` holds 0, it defaults to one below them all.", per_sample=True
    )
    classes = Arg(int, None, "The labels to draw from. By default, all but the background.", many=True, per_sample=True)
    class_weights = Arg(
        float,
        None,
        "A relative chance for each of `classes`, or else for the labels from 0 up, less the background.",
        many=True,
        per_sample=True,
    )
    ignore_class = Arg(bool, False, "Gives every object the same chance, whatever its class.")
    threshold = Arg(int, None, "Passes over boxes smaller than this along any axis.", many=True, per_sample=True)
    k_largest = Arg(int, None, "Draws only from this many of the largest boxes.", minimum=1)
    cache_objects = hint(bool, False, "one pass over the labels finds every object, which a cache's hash also needs")

    @property
    def output_count(self) -> int:
        return 1 + (self.format != "box") + self.output_class

    def check(self) -> None:
        clashing = sorted(self.given & {"classes", "class_weights"}) + ["output_class"] * self.output_class
        if self.ignore_class and clashing:
            raise ValueError(f"'ignore_class' and '{clashing[0]}' cannot be used together. Give only one of them.")

    def execute(self, call: Call, *inputs: Batch) -> list[Batch]:
        (masks,) = inputs
        ndim = masks.ndim
        if numpy_dtype(masks.dtype).kind not in "iub":
            raise TypeError(f"the labels must be whole numbers, not {masks.dtype}. Convert them with fn.cast first.")
        if not 1 <= ndim <= _MOST_AXES:
            raise ValueError(f"the labels must have 1 to {_MOST_AXES} dimensions, not {ndim}.")
        require(masks.shapes < _INT32.max - 8, "each extent must fit in int32", masks.shapes, masks.sources)
        jobs = np.zeros(len(masks), _native.OBJECT_JOB)
        jobs["mask"], jobs["type"], jobs["ndim"] = masks.addresses, kernel_type(masks.dtype), ndim
        jobs["shape"][:, :ndim] = jobs["end"][:, :ndim] = masks.shapes
        jobs["key"], jobs["position"] = call.key, call.positions
        jobs["ignores_class"], jobs["k_largest"] = self.ignore_class, min(self.k_largest or 0, _INT32.max)
        jobs["foreground_chance"] = chances(call, "foreground_prob")
        if "threshold" in self.given:
            jobs["least_size"][:, :ndim] = call.vectors("threshold", ndim).clip(0, _INT32.max)
        self._describe_classes(call, jobs)
        jobs["label"] = jobs["background"]
        call.lane.submit(_native.pick_objects(jobs))
        call.lane.flush()

        start, end = jobs["start"][:, :ndim], jobs["end"][:, :ndim]
        formats = {"anchor_shape": [start, end - start], "start_end": [start, end], "box": [np.hstack([start, end])]}
        outputs = formats[self.format]
        if self.output_class:
            outputs.append(jobs["label"].astype(np.int32))
            require(outputs[-1] == jobs["label"], "a class must fit in int32", jobs["label"], masks.sources)
        return [Batch.from_dense(output.copy()) for output in outputs]

    def _describe_classes(self, call: Call, jobs: np.ndarray) -> None:
        background = jobs["background"]
        background[:] = call.scalars("background")
        if "classes" in self.given:
            classes, starts, counts = ragged_argument(call, "classes")
            jobs["classes"], jobs["class_count"] = call.table(classes) + 8 * starts, counts
            columns = np.arange(counts.max(initial=0))
            listed, rows = columns < counts[:, None], classes.take(starts[:, None] + columns, mode="clip")
            clashes = (listed & (rows == background[:, None])).any(axis=1)
            if "background" in self.given:
                require(~clashes, "'background' cannot be one of 'classes'", background)
            background[clashes] = rows.min(axis=1, where=listed, initial=0)[clashes] - 1
        if "class_weights" in self.given:
            weights, starts, counts = ragged_argument(call, "class_weights")
            if not ((weights >= 0) & (weights < np.inf)).all():
                raise ValueError("'class_weights' must be finite, and cannot be negative.")
            if "classes" in self.given:
                require(counts == jobs["class_count"], "'class_weights' must be as many as 'classes'", counts)
            jobs["weights"], jobs["class_count"] = call.table(weights) + 4 * starts, counts
