"""fn.readers.webdataset."""

import dataclasses
from pathlib import Path

import numpy as np

from stoker import _native, _storage
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, numpy_dtype
from stoker._graph.arguments import REQUIRED, Arg
from stoker._graph.call import Call
from stoker._operators.readers import relisting
from stoker._operators.readers.components import MISSING, Components
from stoker._operators.readers.containers import IndexedReader
from stoker._operators.readers.pieces import Records, new_pieces
from stoker._storage.formats import tar, webdataset
from stoker.errors import SampleError

_BEHAVIORS = ("", "empty", "skip", "error")


class Webdataset(IndexedReader, name="readers.webdataset"):
    """Gives the contents of the files in WebDataset tar archives: an output for each of `ext`.

    The files of an archive whose paths agree up to the name's first dot are one sample, wherever they lie in it. The
    rest of the name is the extension. Names that start with a dot, folders and symbolic links are passed over, and so
    is metadata such as a README.
    """

    paths = Arg(Path, REQUIRED, "The archives, which may be compressed with gzip, bzip2 or xz.", many=True)
    index_paths = Arg(Path, None, "An index for each, from `stoker index`. By default, built and cached.", many=True)
    ext = Arg(str, REQUIRED, 'The extensions that each output takes, between semicolons: "jpg;png".', many=True)
    case_sensitive_extensions = Arg(bool, False, "Whether extensions tell upper case from lower.")
    dtypes = Arg(DALIDataType, None, "The type that each output's bytes are taken as. By default, uint8.", many=True)
    missing_component_behavior = Arg(
        str,
        "",
        'For a sample with no file for an output: "empty" data, "skip" it, or an "error" when the archives are opened. '
        "By default, it is a bad sample.",
    )
    skip_metadata = Arg(
        bool, True, "Whether __meta__ members, a README or LICENSE, and files with no extension are left out."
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
        indices = self.load_indices(webdataset.load, containers, self.index_paths)
        self.set_records(indices)
        self._members = _storage.PathTable(b"".join(index["names"].data for index in indices), "")
        self._dtypes = self.dtypes or [DALIDataType.UINT8] * len(self.ext)
        # The archives whose indices' names are compared with the headers as those are read.
        self._unconfirmed = {
            file: (containers[file], _storage.anchored(self.index_paths[file]))
            for file, index in enumerate(indices)
            if "unconfirmed" in index
        }
        self._components = Components(indices, self.ext, self.case_sensitive_extensions, self.skip_metadata)
        del indices
        self._choose_samples()
        return len(self._rows)

    def _choose_samples(self) -> None:
        """Sets `_rows`, the component for each sample and output, and `_is_bad`, for each sample."""
        components, behavior = self._components, self.missing_component_behavior.lower()
        listing = _listing(components.extensions)
        if not len(components.rows):
            raise ValueError(
                f"there are no samples in {self.names[0]!r}, only files such as {self._members.name(0)!r}."
            )
        for wanted, has_any in zip(self.ext, (components.rows != MISSING).any(axis=0), strict=True):
            if not has_any:
                self.warn(f"no file has the extension {wanted!r}. {listing}")
        for wanted, row in components.alternatives.items():
            other = self.describe_record(row)
            self.warn(f"some samples have several files for {wanted!r}. The first is given, and not {other!r}.")
        # A sample that is cut short fails when it is read, whatever it may lack.
        is_lacking = (components.rows == MISSING).any(axis=1)
        is_lacking[list(components.cuts)] = False
        if behavior == "error" and is_lacking.any():
            row, cause = self._fault_of(int(is_lacking.argmax()))
            raise ValueError(f"the sample of {self.describe_record(row)!r} {cause.removeprefix('its sample ')}")
        if behavior == "skip" and is_lacking.all():
            raise ValueError(f"no sample has a file for each of {list(self.ext)}. {listing}")
        is_bad = is_lacking & (behavior == "")
        is_bad[[*components.cuts, *components.repeats]] = True
        self._kept = np.flatnonzero(~is_lacking) if behavior == "skip" else None
        self._rows = components.rows if self._kept is None else components.rows[self._kept]
        self._is_bad = (is_bad if self._kept is None else is_bad[self._kept]) if is_bad.any() else None

    def _fault_of(self, sample: int) -> tuple[int, str]:
        """A row to name a bad sample by, and what is wrong with it."""
        components = self._components
        if (row := components.cuts.get(sample)) is not None:
            return row, f"the archive is cut short in this sample, after offset {self.offsets[row]}"
        if (row := components.repeats.get(sample)) is not None:
            return row, "its sample has an earlier file with this extension. Give each sample a name of its own"
        return int(components.first_rows[sample]), (
            f"its sample has no file for {self.ext[components.rows[sample].argmin()]!r}. "
            f"{_listing(components.extensions)} Mend the archive, or pass missing_component_behavior='skip' or 'empty'."
        )

    def fingerprint(self) -> str:
        return f"{super().fingerprint()}-{len(self._rows)}{'-any-case' * self._case_matters()}"

    def _case_matters(self) -> bool:
        """Whether a stored state with these arguments may have told upper case from lower, and had other files."""
        return self._components.ignored_case and "case_sensitive_extensions" not in self.given

    def listing_remedy(self) -> str:
        changes = {}
        if self._case_matters():
            changes["case_sensitive_extensions=True"] = "extensions match in any case"
        if self._components.skipped_metadata:
            changes["skip_metadata=False"] = "metadata such as a README is not a sample"
        if changes and not self.missing_component_behavior:
            changes["missing_component_behavior='empty'"] = "a sample that lacks a file is a bad one"
        return relisting.remedy(changes)

    def describe_record(self, row: int) -> str:
        if row == MISSING:
            return ""
        return f"{self.names[self.files_of(row)]}:{self.offsets[row]}:{self._members.name(row)}"

    def fetch(self, call: Call, indices: np.ndarray) -> list[Batch]:
        table = self._rows.take(indices, axis=0)
        places = (table.ravel() != MISSING).nonzero()[0]
        rows = table.take(places)  # sample by sample, so that neighbours in the archive are neighbours here
        records = self._read_members(call, indices, rows, places)
        pieces = records.pieces
        if len(rows) < table.size:
            pieces = new_pieces(table.size)
            pieces["data"] = records.pieces["data"][0] if len(rows) else 0
            pieces[places] = records.pieces
        addresses, sizes = pieces["data"].reshape(table.shape), pieces["size"].reshape(table.shape)
        outputs = []
        for output, dtype in enumerate(self._dtypes):
            counts = sizes[:, output] // numpy_dtype(dtype).itemsize if self.dtypes else sizes[:, output]
            batch = records.view(addresses[:, output], counts)
            batch.dtype, batch.sources = dtype, self.sources_of(table[:, output])
            outputs.append(records.detached_if_small(batch))
        return outputs

    def _read_members(self, call: Call, indices: np.ndarray, rows: np.ndarray, places: np.ndarray) -> Records:
        """Each comes with its header, which shows whether the index still holds. `places` are in the batch's table."""

        def unwrap(reads: np.ndarray, pieces: np.ndarray) -> list[object]:
            if self._unconfirmed:
                pieces["value"] = self._members.starts[rows] + _native.address_of(self._members.blob)
            return [_native.unwrap_tar_members(reads, pieces)]

        samples = places // len(self.ext)
        try:
            by_member = dataclasses.replace(call, positions=call.positions[samples])
            records = self.read_records(by_member, rows, "a file", unwrap, tar.BLOCK)
        except SampleError as error:
            causes = {failure.sample: failure.cause for failure in error.failures}
        else:
            if self._unconfirmed and np.count_nonzero(has_other_name := records.pieces["count"]):
                self._confirm_names(self.files_of(rows[has_other_name != 0]))
            if self.dtypes:
                sizes, outputs = self.sizes[rows], places % len(self.ext)
                widths = np.array([numpy_dtype(dtype).itemsize for dtype in self.dtypes])[outputs]
                records.refuse(
                    sizes % widths != 0,
                    lambda i: f"has {sizes[i]} bytes, which is no whole number of {self.dtypes[outputs[i]]} values",
                )
            causes = records.causes()
        bad = {int(samples[i]): (int(rows[i]), causes[i]) for i in sorted(causes, reverse=True)}
        if self._is_bad is not None:
            for sample in np.flatnonzero(self._is_bad[indices]).tolist():
                index = indices[sample]
                bad[sample] = self._fault_of(int(index if self._kept is None else self._kept[index]))
        if bad:
            causes = {sample: cause for sample, (_, cause) in bad.items()}
            raise call.fail("read", causes, lambda sample: self.describe_record(bad[sample][0]))
        return records

    def _confirm_names(self, files: np.ndarray) -> None:
        """A stale index is an error of the run: as bad samples, its renamed members could be skipped unseen."""
        for file in np.unique(files).tolist():
            if unconfirmed := self._unconfirmed.get(file):
                webdataset.confirm_index(*unconfirmed)
                self._unconfirmed.pop(file, None)


def _listing(extensions: list[str]) -> str:
    return f"The archives have {', '.join(map(repr, extensions[:10]))}{' and more' * (len(extensions) > 10)}."
