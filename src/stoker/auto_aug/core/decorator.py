"""The `@augmentation` decorator."""

from collections.abc import Callable
from typing import Any

from stoker.auto_aug.core._augmentation import Augmentation
from stoker.auto_aug.core._modes import refusal

__all__ = ["Augmentation", "augmentation"]


def augmentation(
    function: Callable[..., Any] | None = None,
    *,
    mag_range: Any = None,
    randomly_negate: bool | None = None,
    mag_to_param: Callable[[Any], Any] | None = None,
    param_device: str | None = None,
    name: str | None = None,
    augmentation_cls: type[Augmentation] | None = None,
) -> Any:
    """Makes `function(data, parameter, ...)` an augmentation that policies can choose.

    Args:
        function: Transforms a batch with operators, and returns one.
        mag_range: The first and last of evenly spaced magnitudes, or an array with one for each bin. Without it, the
            parameter is None.
        randomly_negate: Gives half of the samples the negative of the magnitude.
        mag_to_param: Turns a magnitude into the parameter, with plain Python or NumPy. Its results are kept, and
            must all have one shape.
        param_device: Where the parameter is put: "cpu" (the default), "gpu", or "auto" for beside the data.
        name: What policies and errors call it. By default, the function's name.
        augmentation_cls: A subclass to make instead.
    """

    def decorate(function: Callable[..., Any]) -> Augmentation:
        if isinstance(function, Augmentation):
            message = f"{function.name} is an augmentation already. Change its settings with its .augmentation(...)."
            raise refusal("augmentation", message, TypeError)
        if not callable(function):
            raise refusal(
                "augmentation", f"it decorates a function, not {function!r}. Settings go by keyword.", TypeError
            )
        return (augmentation_cls or Augmentation)(
            function, mag_range, randomly_negate, mag_to_param, param_device, name
        )

    return decorate if function is None else decorate(function)
