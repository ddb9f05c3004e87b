"""What every feed promises under every consumer."""

import gc
import itertools
import json
import linecache
import sys
from pathlib import Path

import pytest
from support import feeds
from support.feeds import BATCH_SIZE, CASES, END, SAMPLES
from support.waiting import executors

import stoker

STEPS = SAMPLES // BATCH_SIZE
PACKAGE = Path(stoker.__file__).parent
WATCHED = tuple(
    str(PACKAGE / part)
    for part in ("_feeds", "_engine/prefetcher.py", "_engine/executor.py", "_engine/lane_threads.py", "pipeline/_sched")
)

every_case = pytest.mark.parametrize(("consumer", "feed"), CASES, ids=lambda each: getattr(each, "__name__", each))


@every_case
def test_each_epoch_has_each_sample_once(consumer, feed):
    steps = consumer(feed)
    has_ends = feed in feeds.SOURCES or not issubclass(consumer, feeds.Run)  # a pipeline's readers go on for ever
    epochs = [[steps.step() for _ in range(STEPS + has_ends)] for _ in range(3)]
    for epoch in epochs:
        assert [batch == END for batch in epoch] == [False] * STEPS + [True] * has_ends
        numbers = [number for batch in epoch[:STEPS] for number in batch[0]]
        assert len(numbers) == SAMPLES and (feed == "weights" or sorted(numbers) == list(range(SAMPLES)))
    assert len({draw for epoch in epochs for batch in epoch[:STEPS] for draw in batch[1]}) == 3 * SAMPLES


@every_case
def test_it_resumes_at_every_step(consumer, feed):
    steps, saved, seen = consumer(feed), [], []
    while len(seen) < 2 * STEPS + 1:
        saved.append((steps.save(), len(seen)))
        seen += [batch for batch in [steps.step()] if batch != END]
    seen += steps.batches(STEPS + 1)
    for state, taken in saved:
        assert consumer(feed, state).batches(len(seen) - taken) == seen[taken:], taken


@pytest.mark.parametrize("name", json.loads((Path(__file__).parents[1] / "fixtures/feed-states-v1.json").read_text()))
def test_a_version_1_state_gives_the_batches_that_it_always_gave(name):
    consumer, feed = name.split(": ")
    for case in json.loads((Path(__file__).parents[1] / "fixtures/feed-states-v1.json").read_text())[name]:
        assert getattr(feeds, consumer)(feed, case["state"]).batches(len(case["batches"])) == case["batches"]


def interrupted_at(point, function):
    """Calls it with Ctrl-C before the point-th line that it runs in the watched files. Gives None if that came."""
    lines = itertools.count()

    def trace(frame, event, _):
        # Python passes a `with` line again on leaving the block, where it promises to raise nothing.
        is_with = linecache.getline(frame.f_code.co_filename, frame.f_lineno).lstrip().startswith("with ")
        if event == "line" and not is_with and next(lines) == point:
            raise KeyboardInterrupt
        return trace

    def enter(frame, event, _):
        return trace if frame.f_code.co_filename.startswith(WATCHED) and frame.f_code.co_name != "<genexpr>" else None

    gc.disable()  # or it could close earlier pipelines here
    sys.settrace(enter)
    try:
        return function()
    except KeyboardInterrupt:
        return None
    finally:
        sys.settrace(None)
        gc.enable()


@every_case
def test_ctrl_c_at_every_line_loses_nothing(consumer, feed):
    steps, undisturbed = consumer(feed), consumer(feed)
    assert steps.step() == undisturbed.step()
    for point in itertools.count():
        was_interrupted = False
        for _ in range(STEPS + 1):  # so that each line is met at each place in an epoch
            saved = None
            if (batch := interrupted_at(point, steps.step)) is None:
                saved, was_interrupted = steps.save() if point % 29 == 0 else None, True
                batch = steps.step()
            assert batch == undisturbed.step(), point
            assert not saved or batch == END or consumer(feed, saved).batches(1) == [batch], point
        if not was_interrupted:
            break
    assert point > 50
    assert not any(executor.caller._is_owned() for executor in executors())
