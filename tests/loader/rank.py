"""One rank of a torchrun job: FOLDER STEP_AT_WHICH_RANK_1_IS_KILLED. It logs the ids that each saved step covered."""

import json
import os
import signal
import sys
from pathlib import Path

import torch
import torch.distributed as distributed
from support.numbered import numbered

from stoker import Loader

folder, fatal_step = Path(sys.argv[1]), int(sys.argv[2])
distributed.init_process_group("gloo")
rank, checkpoint = distributed.get_rank(), folder / "checkpoint.pt"
files = sorted(folder.glob("*.bin"), key=lambda path: int(path.stem))
loader = Loader(numbered(files, {"random_shuffle": True}, seed=rank, batch_size=3), ["id", "label", "draw"])
seen = []
if checkpoint.exists():
    saved = torch.load(checkpoint)
    loader.load_state_dict(saved["loader"])
    seen = saved["seen"]

for step, batch in enumerate(loader):
    if (step, rank) == (fatal_step, 1):
        os.kill(os.getpid(), signal.SIGKILL)
    marked = torch.where(batch["padding"], -1, batch["id"].ravel())
    gathered = [torch.empty_like(marked) for _ in range(distributed.get_world_size())]
    distributed.all_gather(gathered, marked)
    seen += [number for number in torch.cat(gathered).tolist() if number >= 0]
    if rank == 0:
        torch.save({"loader": loader.state_dict(), "seen": seen}, checkpoint)
    distributed.barrier()
if rank == 0:
    print(json.dumps(seen))
distributed.destroy_process_group()
