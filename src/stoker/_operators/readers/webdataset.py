"""fn.readers.webdataset."""

import dataclasses
import os
from pathlib import Path

import numpy as np

from stoker import _native, _storage
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, numpy_dtype
from stoker._graph.arguments import REQUIRED, Arg
from stoker._graph.call import Call
from stoker._operators.readers.containers import ContainerReader
from stoker._operators.readers.pieces import Records, new_pieces
from stoker._storage.formats import tar, webdataset
from stoker._storage.formats.container import unpack_names
from stoker.errors import SampleError

_MISSING = -1
_BEHAVIORS = ("", "empty", "skip", "error")


class Webdataset(ContainerReader, name="readers.webdataset"):
    """Gives the contents of the files in WebDataset tar archives: an output for each of `ext`.

    The files of an archive whose paths agree up to the name's first dot are one sample, wherever they lie in it. The
    rest of the name is the extension. Names that start with a dot, folders and symbolic links are passed over.
    """

    paths = Arg(Path, REQUIRED, "The archives, which may be compressed with gzip, bzip2 or xz.", many=True)
    index_paths = Arg(Path, None, "An index for each, from `stoker index`. By default, built and cached.", many=True)
    ext = Arg(str, REQUIRED, 'The extensions that each output takes, between semicolons: "jpg;png".', many=True)
    case_sensitive_extensions = Arg(bool, True, "Whether extensions tell upper case from lower.")
    dtypes = Arg(DALIDataType, None, "The type that each output's bytes are taken as. By default, uint8.", many=True)
    missing_component_behavior = Arg(
        str, "", 'For a sample with no file for an output: "empty" (the default) data, "skip" it, or "error".'
    )

    @property
    def output_count(self) -> int:
        return len(self.ext)

    def check(self) -> None:
        super().check()
        self.check_paths("paths", "index_paths")
        if not self.ext:
            raise ValueError("'ext' is empty. Give an extension for each output.")
        if self.dtypes and len(self.dtypes) != len(self.ext):
            raise ValueError(f"there are {len(self.dtypes)} 'dtypes' for {len(self.ext)} in 'ext'. Give one for each.")
        if (behavior := self.missing_component_behavior).lower() not in _BEHAVIORS:
            raise ValueError(f"'missing_component_behavior' must be 'empty', 'skip' or 'error', not {behavior!r}.")

    def open(self) -> int:
        containers = self.open_files(self.paths, webdataset.is_plain)
        indices = self.for_each_file(webdataset.load, containers, self.index_paths or [None] * len(containers))
        self.set_records(indices)
        self._members = _storage.PathTable(b"".join(index["names"].data for index in indices), "")
        self._dtypes = self.dtypes or [DALIDataType.UINT8] * len(self.ext)

        codes: dict[bytes, int] = {}
        kinds, samples, cut, count = [], [], [], 0
        for index in indices:
            own = [codes.setdefault(extension, len(codes)) for extension in unpack_names(index["extensions"])]
            kinds.append(np.array(own, np.int32)[index["kinds"]])
            samples.append(index["samples"] + count)
            cut.append(index["cut"] + count)
            count += index["samples"].max(initial=-1) + 1
        del indices
        self._choose_samples(list(map(os.fsdecode, codes)), *map(np.concatenate, (kinds, samples, cut)))
        return len(self._rows)

    def _choose_samples(self, extensions: list[str], kinds: np.ndarray, samples: np.ndarray, cut: np.ndarray) -> None:
        """Sets `_rows`, the component for each sample and output, and `_cuts`: a row of each sample that is cut."""
        rows = np.full((samples.max() + 1, len(self.ext)), _MISSING)
        for output, wanted in enumerate(self.ext):
            matching = np.flatnonzero(self._matches(wanted, extensions)[kinds])
            found, firsts = np.unique(samples[matching], return_index=True)
            rows[found, output] = matching[firsts]
            if len(found) < len(matching):
                extra = self.describe_record(np.delete(matching, firsts)[0])
                self.warn(f"some samples have several files for {wanted!r}. The first is given, and not {extra!r}.")
        # A sample that is cut short fails when it is read, whatever it may lack.
        is_kept = (rows != _MISSING).all(axis=1)
        is_kept[cut] = True
        behavior = self.missing_component_behavior.lower()
        if behavior in ("", "error") and not is_kept.all():
            sample = is_kept.argmin()
            problem = (
                f"the sample of {self.describe_record(int((samples == sample).argmax()))!r} has no file for "
                f"{self.ext[rows[sample].argmin()]!r}"
            )
            if behavior == "error":
                raise ValueError(f"{problem}. Mend the archive, or change 'missing_component_behavior'.")
            if (rows != _MISSING).any(axis=0).all():  # or else `_matches` has warned
                self.warn(
                    f"{problem}, so it gets empty data. {np.count_nonzero(~is_kept)} sample(s) lack a file. Set "
                    "missing_component_behavior to 'skip' to leave them out, or to 'empty' to keep them."
                )
        if behavior == "skip":
            if not is_kept.any():
                raise ValueError(f"no sample has a file for each of {list(self.ext)}. {_listing(extensions)}")
            rows = rows[is_kept]
        places = (is_kept.cumsum() - 1)[cut] if behavior == "skip" else cut
        self._rows = rows
        self._cuts = {int(place): int(np.flatnonzero(samples == s)[-1]) for place, s in zip(places, cut, strict=True)}

    def _matches(self, wanted: str, extensions: list[str]) -> np.ndarray:
        """Whether each extension is one of those in `wanted`."""
        choices = set(wanted.split(";")) - {""}
        folded = {choice.lower() for choice in choices}
        loosely = np.array([extension.lower() in folded for extension in extensions])
        exactly = np.array([extension in choices for extension in extensions])
        if not loosely.any():
            self.warn(f"no file has the extension {wanted!r}. {_listing(extensions)}")
        if self.case_sensitive_extensions and (loosely != exactly).any():
            other = extensions[(loosely != exactly).argmax()]
            self.warn(f"files that end in {other!r} do not match {wanted!r}. Pass case_sensitive_extensions=False.")
        return exactly if self.case_sensitive_extensions else loosely

    def fingerprint(self) -> str:
        return f"{super().fingerprint()}-{len(self._rows)}"

    def describe_record(self, row: int) -> str:
        if row == _MISSING:
            return ""
        return f"{self.names[self.files_of(row)]}:{self.offsets[row]}:{self._members.name(row)}"

    def fetch(self, call: Call, indices: np.ndarray) -> list[Batch]:
        table = self._rows[indices]
        is_present = table != _MISSING
        rows = table[is_present]  # sample by sample, so that neighbours in the archive are neighbours here
        records = self._read_members(call, indices, rows, is_present)
        pieces = records.pieces
        if len(rows) < table.size:
            pieces = new_pieces(table.size)
            pieces["data"] = records.pieces["data"][0] if len(rows) else 0
            pieces[is_present.ravel()] = records.pieces
        addresses, sizes = pieces["data"].reshape(table.shape), pieces["size"].reshape(table.shape)
        outputs = []
        for output, dtype in enumerate(self._dtypes):
            counts = sizes[:, output] // numpy_dtype(dtype).itemsize if self.dtypes else sizes[:, output]
            batch = records.view(addresses[:, output], counts)
            batch.dtype, batch.sources = dtype, self.sources_of(table[:, output])
            outputs.append(records.detached_if_small(batch))
        return outputs

    def _read_members(self, call: Call, indices: np.ndarray, rows: np.ndarray, is_present: np.ndarray) -> Records:
        """Each comes with its header, which shows whether the index still holds."""
        offsets, sizes = self.offsets[rows], self.sizes[rows]
        samples, outputs = is_present.nonzero()
        try:
            files, sources = self.files_of(rows), self.sources_of(rows)
            by_member = dataclasses.replace(call, positions=call.positions[samples])
            raw = self.contents.read(by_member, files, sources, offsets - tar.BLOCK, sizes + tar.BLOCK)
        except SampleError as error:
            causes = {failure.sample: failure.cause for failure in error.failures}
        else:
            records = Records(call, raw, offsets, "a file")
            call.lane.submit_small(_native.unwrap_tar_members(records.pieces))
            call.lane.flush()
            if self.dtypes:
                widths = np.array([numpy_dtype(dtype).itemsize for dtype in self.dtypes])[outputs]
                records.refuse(
                    sizes % widths != 0,
                    lambda i: f"has {sizes[i]} bytes, which is no whole number of {self.dtypes[outputs[i]]} values",
                )
            causes = records.causes()
        bad = {int(samples[i]): (int(rows[i]), causes[i]) for i in sorted(causes, reverse=True)}
        if self._cuts:
            for sample in np.flatnonzero(np.isin(indices, list(self._cuts))).tolist():
                row = self._cuts[int(indices[sample])]
                bad[sample] = row, f"the archive is cut short in this sample, after offset {self.offsets[row]}"
        if bad:
            causes = {sample: cause for sample, (_, cause) in bad.items()}
            raise call.fail("read", causes, lambda sample: self.describe_record(bad[sample][0]))
        return records


def _listing(extensions: list[str]) -> str:
    return f"The archives have {', '.join(map(repr, extensions[:10]))}{' and more' * (len(extensions) > 10)}."
