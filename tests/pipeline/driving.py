"""Building a pipeline alike in stoker and in DALI, and driving it with a string of calls."""

import numpy as np


def make(library, graph, batch_size=2, **options):
    pipe = library.Pipeline(batch_size, 1, None, **options)
    with pipe:
        outputs = graph(library.fn)
        pipe.set_outputs(*(outputs if isinstance(outputs, list | tuple) else [outputs]))
    return pipe


def values(outputs):
    return [[np.array(sample).tolist() for sample in output.as_cpu()] for output in outputs]


def described(outputs):
    return [(int(output.dtype), output.layout()) for output in outputs], values(outputs)


def play(pipe, steps, log=None):
    """What each call gives, in among whatever the sources add to `log`."""
    log = [] if log is None else log
    calls = {
        "r": lambda: described(pipe.run()),
        "o": lambda: described(pipe.outputs()),
        "h": lambda: described(pipe.share_outputs()),
        "R": pipe.reset,
        "s": pipe.schedule_run,
        "l": pipe.release_outputs,
        "e": pipe.empty,
        "p": pipe._prefetch,
        "b": pipe.build,
    }
    for step in steps:
        try:
            log.append(calls[step]())
        except StopIteration:
            log.append("stop")
    return log
