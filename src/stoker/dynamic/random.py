"""Random operators, and the generators that they draw from."""

import typing as _typing

from stoker.dynamic._generators import RNG as RNG
from stoker.dynamic._generators import get_default_rng as get_default_rng
from stoker.dynamic._generators import set_seed as set_seed

if _typing.TYPE_CHECKING:  # the operators are added on import, where a type checker cannot see them
    from stoker.dynamic._random_signatures import *  # noqa: F403

    def __getattr__(name: str) -> _typing.Any: ...
