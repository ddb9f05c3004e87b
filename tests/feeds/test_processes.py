"""Each process of a job gets its own samples and its own draws, unless it is another's peer."""

import json
import os
import socket
import subprocess
import sys

import numpy as np
import pytest
from support.feeds import NUMBERED, SAMPLES
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

import stoker.dynamic as ndd
from stoker import Loader, Pipeline, fn
from stoker.errors import InvalidValue, StokerError, TooManyErrors


def pipeline(batch_size=2, reader=(), **options):
    with Pipeline(batch_size, 1, **options) as pipe:
        pipe.set_outputs(fn.readers.file(**NUMBERED | dict(reader))[1], fn.random.uniform())
    return pipe


def loader(pipe, **options):
    return Loader(pipe, ["n", "draw"], framework="numpy", **options)


def column(batches, name="n"):
    return [value for batch in batches for value in np.ravel(batch[name]).tolist()]


class Calling(IterableDataset):
    def __init__(self, function):
        self._function = function

    def __iter__(self):
        return iter(self._function())


def in_workers(function, count=2):
    return list(DataLoader(Calling(function), None, num_workers=count, collate_fn=lambda item: item))


@pytest.mark.parametrize(("workers", "batch_size"), [(2, 5), (3, 7)])
def test_a_dataloaders_workers_give_each_sample_once_and_each_epoch_another_order(workers, batch_size):
    def epoch():
        return loader(pipeline(batch_size, {"random_shuffle": True}))

    first, second = column(in_workers(epoch, workers)), column(in_workers(epoch, workers))
    assert sorted(first) == sorted(second) == list(range(SAMPLES)) and first != second


def test_workers_together_give_what_their_rank_would():
    def epoch():
        return loader(pipeline(2, {"random_shuffle": True}, seed=1), group=(1, 2))

    together, alone = in_workers(epoch), list(epoch())
    assert (column(together), column(together, "draw")) == (column(alone), column(alone, "draw"))


def test_workers_split_a_ranks_shard_and_keep_their_own():
    shard = column(in_workers(lambda: loader(pipeline(1, {"num_shards": 3, "shard_id": 1}))))
    assert sorted(shard) == [1, 4, 7, 10]
    own = in_workers(lambda: loader(pipeline(1, {"num_shards": 2, "shard_id": get_worker_info().id})))
    assert sorted(column(own)) == list(range(SAMPLES))


def test_persistent_workers_give_each_epoch_another_order():
    epochs = Calling(lambda: loader(pipeline(2, {"random_shuffle": True})))
    workers = DataLoader(epochs, None, num_workers=2, persistent_workers=True)
    first, second = column(workers), column(workers)
    assert sorted(first) == sorted(second) == list(range(SAMPLES)) and first != second


def test_workers_draw_afresh_from_an_unseeded_pipeline_of_their_parent():
    pipe = pipeline()
    draws = [draw for _ in range(2) for draw in in_workers(lambda: pipe.run()[1].as_array().tolist())]
    assert len(set(draws)) == 8


def test_workers_draw_afresh_after_set_seed_and_the_seed_still_decides():
    def two_epochs():
        ndd.random.set_seed(1)
        rng = ndd.random.RNG(2)
        return [draw for _ in range(2) for draw in in_workers(lambda: [ndd.random.uniform().item(), rng()])]

    draws = two_epochs()
    assert len(set(draws)) == 8 and draws == two_epochs()


def test_peers_in_a_group_get_the_same_batches():
    shuffled = {"random_shuffle": True}
    epochs = [list(loader(pipeline(2, shuffled), group=(rank, 2))) for rank in (0, 0, 1)]
    assert [column(epochs[0], name) for name in ("n", "draw")] == [column(epochs[1], name) for name in ("n", "draw")]
    assert sorted(column(epochs[1] + epochs[2])) == list(range(SAMPLES))
    alone = [list(loader(pipeline(2, shuffled), group=(0, 1))) for _ in range(2)]
    assert column(alone[0]) == column(alone[1])
    with pytest.raises(InvalidValue, match="'group' must be"):
        loader(pipeline(), group=(2, 2))


def test_a_second_loader_of_readers_has_its_own_batches():
    pipe = pipeline(2, {"random_shuffle": True})
    first, second, expected = (
        loader(pipe, seed=1),
        loader(pipe, seed=2),
        column(loader(pipeline(2, {"random_shuffle": True}), seed=2)),
    )
    taken = [next(epoch := iter(first))]
    pipe.run()
    assert column(second) == expected and sorted(column([*taken, *epoch])) == list(range(SAMPLES))


def test_stop_iteration_in_a_python_function_is_an_error():
    with Pipeline(2, 1) as pipe:
        labels = fn.readers.file(**NUMBERED)[1]
        pipe.set_outputs(
            labels, fn.python_function(labels, function=lambda label: next(iter([label] * int(label[0] < 4))))
        )
    with pytest.raises(StokerError, match=r"fn\.python_function .*StopIteration"):
        list(loader(pipe))


def test_a_fractional_max_errors_is_a_share_of_the_ranks_samples(tmp_path):
    files = [str(tmp_path / f"gone{n}") if n < 20 else __file__ for n in range(100)]
    reader = {"files": files, "labels": None, "file_root": None}
    with pytest.raises(TooManyErrors):
        list(loader(pipeline(5, reader, on_error="skip", max_errors=0.1), group=(0, 4)))
    assert len(column(loader(pipeline(5, reader, on_error="skip", max_errors=0.2), group=(0, 4)))) == 20


PROGRAM = """
import json, sys
import numpy as np
from stoker import Loader, Pipeline, fn
kind, rank, address = sys.argv[1], int(sys.argv[2]), sys.argv[3]

def epoch(seed=None, sampler=None, **options):
    with Pipeline(2, 1, seed=seed) as pipe:
        labels = fn.readers.file(files=[np.__file__] * 8, random_shuffle=not sampler, sampler=sampler)[1]
        pipe.set_outputs(labels, fn.random.uniform())
    try:
        batches = list(Loader(pipe, ["n", "draw"], framework="numpy", **options))
    except ValueError as error:
        return str(error)
    return [[value for batch in batches for value in batch[name].ravel().tolist()] for name in ("n", "draw")]

if kind == "jax":
    import jax
    local = {"cluster_detection_method": "deactivate", "coordinator_bind_address": address}
    jax.distributed.initialize(address, 2, rank, **local)
    print(json.dumps(epoch()))
else:
    import torch.distributed as dist
    dist.init_process_group("gloo", init_method=f"tcp://{address}", rank=rank, world_size=2)
    own = [dist.new_group([each]) for each in range(2)][rank]
    print(json.dumps([epoch(group=own), epoch(rank, group=own), epoch(sampler=np.roll(np.arange(8), rank).tolist())]))
    dist.barrier()
"""


def two_processes(kind):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{free.getsockname()[1]}"
    settings = os.environ | {"JAX_PLATFORMS": "cpu", "GLOO_SOCKET_IFNAME": "lo", "no_proxy": "127.0.0.1"}
    commands = [[sys.executable, "-c", PROGRAM, kind, str(rank), address] for rank in range(2)]
    processes = [subprocess.Popen(command, env=settings, stdout=subprocess.PIPE) for command in commands]
    return [json.loads(process.communicate(timeout=200)[0].splitlines()[-1]) for process in processes]


def test_jax_processes_share_the_samples_out():
    pytest.importorskip("jax")
    (first, _), (second, _) = two_processes("jax")
    assert sorted(first + second) == list(range(8))


def test_torch_ranks_agree_or_say_why_not():
    peers, seeded_apart, sampled_apart = zip(*two_processes("torch"), strict=True)
    assert peers[0] == peers[1] and sorted(peers[0][0]) == list(range(8))
    assert sum("seed differs" in str(result) for result in seeded_apart) == 1
    assert sum("than on another rank" in str(result) for result in sampled_apart) == 1
