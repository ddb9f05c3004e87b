"""Checking the axes and layouts that arguments give."""

from collections.abc import Iterable


def axes_from_numbers(axes: Iterable[int], ndim: int, argument: str = "axes") -> list[int]:
    """Negative numbers count from the end."""
    numbers = list(axes)
    for axis in numbers:
        if not -ndim <= axis < ndim:
            raise ValueError(f"'{argument}' has the axis {axis}, which is out of range for {ndim} dimensions.")
    return _distinct([axis % ndim for axis in numbers], argument)


def axes_from_names(names: str, layout: str, argument: str = "axis_names") -> list[int]:
    if not set(names) <= set(layout):
        raise ValueError(f"'{argument}' is '{names}', but the layout is '{layout}'.")
    return _distinct([layout.index(name) for name in names], argument)


def chosen_axes(axes: Iterable[int] | None, names: str | None, ndim: int, layout: str) -> list[int]:
    """The axes that 'axes' or 'axis_names' gives, or with neither, all of them."""
    if names is not None:
        return axes_from_names(names, layout)
    return list(range(ndim)) if axes is None else axes_from_numbers(axes, ndim)


def checked_layout(layout: str, ndim: int) -> str:
    if layout and len(layout) != ndim:
        raise ValueError(f"the layout '{layout}' must have a letter for each of the {ndim} dimensions.")
    return layout


def require_layout(layout: str, ndim: int) -> None:
    if len(layout) != ndim:
        raise ValueError("a new axis can be named only if the others are. Give the input a layout with reshape.")


def _distinct(axes: list[int], argument: str) -> list[int]:
    if len(set(axes)) != len(axes):
        raise ValueError(f"'{argument}' gives an axis more than once.")
    return axes
