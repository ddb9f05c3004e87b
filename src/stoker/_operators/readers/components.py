"""Decides which member of a WebDataset's archives goes to each output of each sample."""

import os
from collections.abc import Sequence

import numpy as np

from stoker._storage.formats import webdataset
from stoker._storage.formats.container import Index, unpack_names

MISSING = -1


class Components:
    """A row is a member's number, counted through all the archives. `rows` has one for each sample and output."""

    def __init__(
        self, indices: Sequence[Index], wanted: Sequence[str], case_sensitive: bool, skip_metadata: bool
    ) -> None:
        self.extensions, kinds, samples, cut = _joined(indices)
        is_sample = np.full(samples.max() + 1, not skip_metadata)
        is_sample[cut] = True
        is_sample[samples[~np.concatenate(list(map(webdataset.is_metadata, indices)))]] = True
        self.skipped_metadata = not is_sample.all()
        numbers = np.where(is_sample, is_sample.cumsum() - 1, MISSING)
        samples = numbers[samples]

        self.first_rows = np.unique(samples, return_index=True)[1][int(self.skipped_metadata) :]
        self.cuts = {sample: int(np.flatnonzero(samples == sample)[-1]) for sample in numbers[cut].tolist()}
        self.repeats: dict[int, int] = {}  # for a sample with two files of one extension, the second's row
        self.alternatives: dict[str, int] = {}  # for an output such as "jpg;png", a row that came second
        self.ignored_case = False
        self.rows = np.full((len(self.first_rows), len(wanted)), MISSING)

        folded = self.extensions if case_sensitive else [extension.lower() for extension in self.extensions]
        offsets = np.concatenate([index["offsets"] for index in indices])
        for output, text in enumerate(wanted):
            choices = set(text.split(";")) - {""}
            accepted = choices if case_sensitive else {choice.lower() for choice in choices}
            matching = np.flatnonzero(np.array([name in accepted for name in folded])[kinds] & (samples != MISSING))
            found, firsts = np.unique(samples[matching], return_index=True)
            self.rows[found, output] = given = matching[firsts]
            self.ignored_case |= not np.array([name in choices for name in self.extensions])[kinds[given]].all()

            extra = np.delete(matching, firsts)
            first = self.rows[samples[extra], output]
            is_repeat = np.array(folded)[kinds[extra]] == np.array(folded)[kinds[first]]
            repeated = extra[is_repeat & (offsets[extra] != offsets[first])]  # or else it is a link to the first
            self.repeats |= zip(samples[repeated].tolist(), repeated.tolist(), strict=True)
            if not is_repeat.all():
                self.alternatives[text] = int(extra[is_repeat.argmin()])


def _joined(indices: Sequence[Index]) -> tuple[list[str], np.ndarray, np.ndarray, np.ndarray]:
    """The extensions; each row's place among them, and its sample; and the samples that are cut short."""
    codes: dict[bytes, int] = {}
    kinds, samples, cut, count = [], [], [], 0
    for index in indices:
        own = [codes.setdefault(extension, len(codes)) for extension in unpack_names(index["extensions"])]
        kinds.append(np.array(own, np.int32)[index["kinds"]])
        samples.append(index["samples"] + count)
        cut.append(index["cut"] + count)
        count += index["samples"].max(initial=-1) + 1
    return list(map(os.fsdecode, codes)), np.concatenate(kinds), np.concatenate(samples), np.concatenate(cut)
