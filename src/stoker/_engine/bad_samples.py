"""Carries on past samples that cannot be read or decoded.

A batch follows from its tickets alone, so it is simply computed again with other tickets. Every output, labels
included, then agrees by construction, and a batch with no bad sample pays nothing.
"""

import logging
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType
from stoker._engine.iteration import Iteration
from stoker._feeds.feed import Tickets
from stoker._graph.call import describe_sample
from stoker._graph.graph import Graph, reachable
from stoker._text import printable
from stoker.errors import SampleError, SampleFailure, TooManyErrors

POLICIES = ("raise", "skip", "replace")
_MOST_TRIES = 64  # batches from elsewhere in the data set, to replace one with no good sample
_LOGGED = 10
_OPENS_FILES = ("decode", "peek_image_shape", "io.file.read")

Compute = Callable[[np.ndarray, Tickets], list[Batch]]
"""Gives a batch's finished outputs from its positions and tickets, or raises."""


class Salvaged(NamedTuple):
    outputs: list[Batch]
    failures: list[SampleFailure]
    kept: np.ndarray | None = None  # after a skip, the place that each sample had in the whole batch


class BadSamples:
    """One pipeline's policy, and its record. `salvage` runs on any lane; `record` is called in the order of batches."""

    def __init__(self, graph: Graph, policy: str = "raise", max_errors: int | float | None = None) -> None:
        self.policy, self._max_errors, self._graph = policy, max_errors, graph
        self._moves_files = policy != "raise" and _permutes_before_decoding(graph)
        self._seen = 0
        self.errors: dict[object, SampleFailure] = {}
        self._nothing: list[Batch] = []  # each output with no sample
        self.sample_shapes: list[list[int]] = []  # of a good sample of each output, which an empty batch cannot tell

    def salvage(self, compute: Compute, iteration: Iteration) -> Salvaged:
        failures: list[SampleFailure] = []
        if result := self._leave_out_bad(compute, iteration.step.positions, iteration.step.tickets, failures):
            return result
        if self.policy == "skip":
            if not self._nothing:  # only a good sample shows the outputs' types
                self._look_elsewhere(compute, iteration, [])
            unknown = Batch(np.empty(0, np.int64), np.empty((0, 0), np.int64), DALIDataType.UINT8)
            outputs = self._nothing or [unknown] * len(self._graph.outputs)
            return Salvaged([batch.replace() for batch in outputs], failures, np.empty(0, np.int64))
        if result := self._look_elsewhere(compute, iteration, failures):
            return result
        raise SampleError(
            f"No good sample was found to replace a batch of bad ones, such as {_describe(failures[0])}. "
            'Check the data, or use larger batches or on_error="skip".',
            failures,
        )

    def _look_elsewhere(self, compute: Compute, iteration: Iteration, failures: list[SampleFailure]) -> Salvaged | None:
        step = iteration.step
        for attempt in range(1, _MOST_TRIES):
            if not (others := iteration.feed.stand_ins(step.tickets, attempt)):
                break
            if result := self._leave_out_bad(compute, step.positions, others, failures):
                return result
        return None

    def _leave_out_bad(
        self, compute: Compute, positions: np.ndarray, tickets: Tickets, failures: list[SampleFailure]
    ) -> Salvaged | None:
        """Each round finds the samples that fail at one more stage. Gives None if all do."""
        is_good = np.ones(len(positions), bool)
        places, own_positions, own_tickets = np.arange(len(positions)), positions, tickets
        while True:
            try:
                outputs = compute(own_positions, own_tickets)
            except SampleError as error:
                if not len(error.positions) or not np.isin(error.positions, own_positions).all():
                    raise  # raised by the user's own code, about some other batch
                found = _bisect(compute, positions, tickets, np.flatnonzero(is_good)) if self._moves_files else []
                for failure in found or [
                    failure._replace(sample=int(places[own_positions == position][0]))
                    for failure, position in zip(error.failures, error.positions, strict=True)
                ]:
                    if is_good[failure.sample]:
                        is_good[failure.sample] = False
                        failures.append(failure)
            else:
                if not self._nothing and all(map(len, outputs)):
                    self.sample_shapes = [batch.shapes[0].tolist() for batch in outputs]
                    self._nothing = [batch.select(places[:0]).replace(owners=(), sources=None) for batch in outputs]
                return Salvaged(outputs, failures, places if len(places) < len(positions) else None)
            if not is_good.any():
                return None
            places = np.flatnonzero(is_good)
            if self.policy == "skip":
                own_positions = positions[places]
            else:  # a stand-in keeps the bad sample's position, so it is augmented differently from its original
                stand_ins = np.resize(places, np.count_nonzero(~is_good))
                places = np.arange(len(positions))
                places[~is_good] = stand_ins
            own_tickets = _selected(tickets, places)

    def record(self, iteration: Iteration) -> None:
        """Notes a batch that is being delivered, and raises if the data has now proved too bad."""
        self._seen += len(iteration.step.positions)
        if not (failures := iteration.failures):
            return
        for failure in failures:
            is_new = self.errors.setdefault(failure.source or (iteration.number, failure.sample), failure) is failure
            if is_new and self.policy != "raise" and len(self.errors) <= _LOGGED:
                more = " Any more are only listed in pipe.errors." * (len(self.errors) == _LOGGED)
                logging.getLogger("stoker").warning("stoker left out %s.%s", _describe(failure), more)
        allowed = self._max_errors
        if isinstance(allowed, float):
            allowed = math.floor(allowed * iteration.feed.samples_in_reach(self._seen) + 1e-9)
        if allowed is not None and len(self.errors) > allowed:
            raise TooManyErrors(
                f"{len(self.errors)} samples are bad, and max_errors={self._max_errors} allows {allowed}. "
                f"The latest is {_describe(failures[-1])}. See pipe.errors, and mend the data or raise max_errors.",
                list(self.errors.values()),
            )


def _selected(tickets: Tickets, places: np.ndarray) -> Tickets:
    return {node: node.operator.select_samples(ticket, places) for node, ticket in tickets.items()}


def _permutes_before_decoding(graph: Graph) -> bool:
    """If so, a sample may fail at another place than its ticket's."""
    if not any(node.operator.operator_name == "permute_batch" for node in graph.nodes):
        return False
    decoders = [node for node in graph.nodes if any(word in node.operator.operator_name for word in _OPENS_FILES)]
    return any(node.operator.operator_name == "permute_batch" for node in reachable(decoders))


def _bisect(compute: Compute, positions: np.ndarray, tickets: Tickets, suspects: np.ndarray) -> list[SampleFailure]:
    """Finds the bad ones by filling whole batches with fewer and fewer of them."""
    try:
        compute(positions, _selected(tickets, np.resize(suspects, len(positions))))
    except SampleError as error:
        if len(suspects) == 1:
            return [failure._replace(sample=int(suspects[0])) for failure in error.failures[:1]]
    else:
        return []
    return [failure for half in np.array_split(suspects, 2) for failure in _bisect(compute, positions, tickets, half)]


def _describe(failure: SampleFailure) -> str:
    return f"{describe_sample(failure.sample, failure.source)}: {printable(failure.cause.rstrip('.'))}"
