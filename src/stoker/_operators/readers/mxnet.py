"""fn.readers.mxnet."""

from pathlib import Path

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType
from stoker._graph.arguments import REQUIRED, Arg
from stoker._graph.call import Call
from stoker._operators.readers.containers import IndexedReader
from stoker._storage.formats import recordio

# A record starts with a count of labels, a lone label for when that is 0, and two ids. Any labels follow.
_LONE_LABEL_OFFSET, _HEADER_BYTES = 4, 24


class MXNet(IndexedReader, name="readers.mxnet"):
    """Gives the bytes of each image in MXNet RecordIO files, and its labels as float32."""

    path = Arg(Path, REQUIRED, "The RecordIO files.", many=True)
    index_path = Arg(
        Path,
        None,
        "One index whose offsets run on from file to file, or an index for each. By default, built and cached.",
        many=True,
    )

    @property
    def output_count(self) -> int:
        return 2

    def check(self) -> None:
        super().check()
        self.check_paths("path", "index_path" if len(self.index_path or ()) > 1 else None)

    def open(self) -> int:
        containers = self.open_files(self.path, recordio.is_plain)
        index_paths = self.index_path or ()
        groups = [containers] if len(index_paths) == 1 else [[container] for container in containers]
        listed: list[tuple[str, np.ndarray] | None] = [
            (path, offsets)
            for path, group in zip(index_paths, groups, strict=False)
            for offsets in recordio.read_offsets(path, group)
        ]
        return self.set_records(self.load_indices(recordio.load, containers, listed))

    def fetch(self, call: Call, indices: np.ndarray) -> list[Batch]:
        records = self.read_records(
            call, indices, "an image with its labels", lambda reads, pieces: [_native.unwrap_recordio(reads, pieces)]
        )
        records.raise_if_bad()
        starts, label_counts = records.pieces["data"], records.pieces["value"]
        labels = records.allocate(np.maximum(label_counts, 1), DALIDataType.FLOAT)
        found_at = starts + np.where(label_counts, _HEADER_BYTES, _LONE_LABEL_OFFSET)
        call.lane.submit_small(_native.copy_samples(labels.addresses, found_at, labels.sample_bytes))
        skipped = _HEADER_BYTES + 4 * label_counts
        images = records.view(starts + skipped, records.pieces["size"] - skipped)
        if (records.pieces["count"] > 1).any():  # parts were joined, so a copy that is on the GPU already is wrong
            images.owners = (images.owners,)
        return [images, labels]
