"""This process's place in a job of several."""

import os
import sys
from typing import Any


def find_rank() -> tuple[int, int]:
    """Its rank, and the number of ranks."""
    distributed: Any = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    if "TORCHELASTIC_RUN_ID" in os.environ:  # under torchrun, before the process group is made
        return int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    return 0, 1
