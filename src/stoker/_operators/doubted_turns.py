"""How a reader tells an image decoder that turning certain files upright may part them from their annotations.

The decoder raises the error, since only it knows whether the program turns images at all.
"""

from dataclasses import dataclass

from stoker._data.batch import Batch
from stoker._graph.call import Call


@dataclass(frozen=True)
class _DoubtedFiles:
    causes: dict[int, str]  # by the file's address, which stays the same when samples are selected


def with_doubts(files: Batch, causes: dict[int, str]) -> Batch:
    doubts = _DoubtedFiles({int(files.addresses[sample]): cause for sample, cause in causes.items()})
    block, *others = files.owners  # the first and the last have meanings of their own
    return files.replace(owners=(block, doubts, *others))


def refuse_doubted_turns(call: Call, files: Batch) -> None:
    if _DoubtedFiles not in map(type, files.owners):
        return
    doubted = {
        key: cause for owner in files.owners if isinstance(owner, _DoubtedFiles) for key, cause in owner.causes.items()
    }
    if causes := {i: doubted[address] for i, address in enumerate(files.addresses.tolist()) if address in doubted}:
        raise call.fail("decode", causes, files.sources)
