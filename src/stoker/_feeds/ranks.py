"""This process's place in a job of several."""

import os
import sys
from typing import Any, NamedTuple


class Member(NamedTuple):
    rank: int = 0
    size: int = 1


def find_rank(uses_jax: bool = False) -> Member:
    if distributed := _initialised_torch():
        return Member(distributed.get_rank(), distributed.get_world_size())
    if "TORCHELASTIC_RUN_ID" in os.environ:  # under torchrun, before the process group is made
        return Member(int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"]))
    # Asking starts JAX's back ends, which a program that has merely imported JAX may not want.
    jax: Any = sys.modules.get("jax")
    if jax and (uses_jax or jax.distributed.is_initialized()):
        return Member(jax.process_index(), jax.process_count())
    return Member()


def rank_in(group: Any) -> Member:
    """`group` is a torch process group, a one-dimensional DeviceMesh, or a pair (rank, number of ranks)."""
    group = group.get_group() if hasattr(group, "get_group") else group
    member = (group.rank(), group.size()) if hasattr(group, "rank") else group
    is_pair = isinstance(member, tuple | list) and len(member) == 2 and all(type(part) is int for part in member)
    if not (is_pair and 0 <= member[0] < member[1]):
        raise ValueError(
            "'group' must be the data-parallel process group that this process is in, or a pair (its rank in that "
            f"group, the group's size), not {group!r:.60}."
        )
    return Member(*member)


def find_worker() -> tuple[Member, int | None]:
    """Which of a DataLoader's workers this is, and a seed that they share and that changes with each of its epochs."""
    data: Any = sys.modules.get("torch.utils.data")
    info = data and data.get_worker_info()
    return (Member(info.id, info.num_workers), info.seed - info.id) if info else (Member(), None)


def can_ask_others() -> bool:
    """A DataLoader's workers share their parent's connection, and would take one another's answers."""
    return bool(_initialised_torch()) and find_worker()[1] is None


def agrees_with_others(subject: str, value: str) -> bool:
    """Whether the first rank to speak of `subject` said the same. No rank waits for another, so none can hang."""
    if not can_ask_others():
        return True
    distributed = _initialised_torch()
    name = f"stoker/{os.environ.get('TORCHELASTIC_RESTART_COUNT', '')}/{subject}"
    return distributed.group.WORLD.get_group_store().compare_set(name, "", value).decode() == value


def _initialised_torch() -> Any:
    distributed: Any = sys.modules.get("torch.distributed")
    return distributed if distributed and distributed.is_available() and distributed.is_initialized() else None
