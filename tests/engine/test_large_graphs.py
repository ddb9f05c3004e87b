"""The work for a graph grows as the graph does. It is counted in calls and bytes, so a busy machine changes nothing."""

import tracemalloc

import numpy as np

from stoker import fn, pipeline_def


@pipeline_def(batch_size=2, num_threads=1, exec_async=False, exec_pipelined=False)
def chain(steps):
    value = fn.full(np.int32(0), shape=[3])
    for step in range(steps):
        value = value + step
    return value


def test_a_long_chain_of_arithmetic():
    peaks = []
    for steps in (400, 4000):
        with chain(steps) as pipe:
            pipe.build()
            tracemalloc.start()
            (total,) = pipe.run()
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
        assert total.as_array().tolist() == [[sum(range(steps))] * 3] * 2
    assert peaks[1] < 15 * peaks[0]


def test_thousands_of_outputs_share_no_memory():
    @pipeline_def(batch_size=2, num_threads=1)
    def graph():
        value = fn.full(np.int32(0), shape=[3])
        return tuple(value + step // 2 for step in range(3000))

    with graph() as pipe:
        outputs = pipe.run()
    assert [batch.at(1)[0] for batch in outputs] == [step // 2 for step in range(3000)]
    assert len({batch.data_ptr() for batch in outputs}) == 3000
