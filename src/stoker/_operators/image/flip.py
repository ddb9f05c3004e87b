"""fn.flip."""

from typing import Any

import numpy as np

from stoker._graph.arguments import flag
from stoker._graph.call import Call
from stoker._graph.operator import Input
from stoker._operators.checks import is_set
from stoker._operators.class_ids import KeepsIds
from stoker._operators.image_view import ImageView
from stoker._operators.layouts import find_spatial, labelled
from stoker._operators.tensor.gather import Gather
from stoker._operators.tensor.region import Region


class Flip(KeepsIds, name="flip"):
    """Reverses the chosen spatial axes."""

    inputs = (Input("images", "Images, frames or volumes, with channels first or last."),)
    defers_output = accepts_deferred = True
    horizontal = flag(1, "Swaps left and right if it is not zero.")
    vertical = flag(0, "Swaps top and bottom if it is not zero.")
    depthwise = flag(0, "Swaps a volume's front and back if it is not zero.")

    def execute(self, call: Call, *inputs: Any) -> Any:
        (images,) = inputs
        if not images.layout:
            images = labelled(call.concrete(images), has_depth=is_set(call, "depthwise"))
        shapes = images.shapes
        spatial = find_spatial(images.layout, shapes.shape[1])
        names = ("depthwise", "vertical", "horizontal")[-spatial.ndim :]
        flipped = np.zeros(shapes.shape, bool)
        flipped[:, spatial.axes] = np.stack([call.scalars(name) != 0 for name in names], axis=1)
        if isinstance(images, Region):
            return images.flip(flipped)
        if not isinstance(images, ImageView):  # a view takes flips in any layout
            images = ImageView.of(call, images)
        if isinstance(images, ImageView):
            return images.flip(flipped[:, spatial.axes])
        return Gather.of(images).flip(flipped).compute(call, images.dtype, spatial.layout)
