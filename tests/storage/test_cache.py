"""The cache folder, shared by real processes."""

import gc
import gzip
import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import pytest
from support import records

from stoker._storage import cache_folder

pytestmark = pytest.mark.filterwarnings("ignore:.*expanded into")

JOB = """
import os, sys, stoker
from stoker._storage.formats import compression, webdataset
{}
reader = stoker.pipeline_def(lambda: stoker.fn.readers.webdataset(paths=sys.argv[1:], ext="jpg"))
with reader(batch_size=1, num_threads=1, device_id=None, exec_async=False, exec_pipelined=False) as pipe:
    pipe.build()
    for _ in sys.stdin:
        print({{pipe.run()[0].at(0).tobytes()[:3].decode() for _ in range(8)}}.pop(), flush=True)
"""


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("STOKER_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(cache_folder, "_SECONDS_BETWEEN_SWEEPS", 0)
    return tmp_path / "cache"


def write_shard(path, word):
    data = records.tar_bytes({f"{i}.jpg": word.encode() * 10_000 for i in range(4)})
    path.write_bytes(gzip.compress(data, 0) if path.suffix == ".gz" else data)
    return path


def read(path):
    (word,) = {sample[0][:3].decode() for sample in records.read_all("webdataset", paths=str(path), ext="jpg")}
    gc.collect()  # the reader, and with it its lease
    return word


@contextmanager
def job(*paths, setup=""):
    command = [sys.executable, "-W", "ignore", "-c", JOB.format(setup), *paths]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as process:
        try:
            yield process
        finally:
            process.kill()


def ask(process):
    process.stdin.write("\n")
    return process.stdout.readline().strip()


def expanded(cache):
    return sorted(path.read_bytes()[512:515].decode() for path in cache.glob("expanded/*/data"))


def test_a_copy_stays_while_another_job_uses_it_and_no_longer(tmp_path, cache, monkeypatch):
    monkeypatch.setenv("STOKER_CACHE_LIMIT", "1k")
    with job(shard := write_shard(tmp_path / "a.tar.gz", "old")) as other:
        assert ask(other) == "old"
        assert read(write_shard(shard, "new")) == "new"
        assert ask(other) == "old"
    assert read(write_shard(tmp_path / "b.tar.gz", "two")) == "two"
    assert expanded(cache) == ["two"]


@pytest.mark.parametrize("next_shard", ["a.tar.gz", "other.tar"])
def test_what_a_killed_expansion_left_is_removed(tmp_path, cache, next_shard):
    write_shard(tmp_path / "other.tar", "one")
    stall = "compression._chunks = lambda *_: [print(flush=True), input()]"
    with job(write_shard(tmp_path / "a.tar.gz", "one"), setup=stall) as other:
        other.stdout.readline()
        read(write_shard(tmp_path / "b.tar", "two"))
        assert len(list(cache.glob("expanded/*/partial-*"))) == 1
    assert read(tmp_path / next_shard) == "one"
    assert not list(cache.glob("expanded/*/partial-*"))


@pytest.mark.parametrize("name", ["a.tar", "a.tar.gz"])
def test_a_shard_replaced_with_equal_size_and_time_is_noticed(tmp_path, name):
    shard, found = tmp_path / name, []
    for second in (b"x" * 9000, b"y" * 100):  # both shards start alike, and are padded to one size
        data = records.tar_bytes({"0.jpg": bytes(11_000), "1.jpg": second, "2.jpg": bytes(9100 - len(second))})
        shard.write_bytes(gzip.compress(data, 0, mtime=0) if name.endswith("gz") else data)
        os.utime(shard, (1, 1))
        found.append(shard.stat().st_size)
        assert records.read_all("webdataset", paths=str(shard), ext="jpg")[1][0] == second
    assert found[0] == found[1]


def test_ranks_share_the_scan(tmp_path):
    """No scan ends until every rank has started one, so ranks that only queued for the first shard would hang."""
    ranks, log = 8, tmp_path / "log"
    shards = [write_shard(tmp_path / f"{i}.tar", "one") for i in range(12)]
    setup = f"""
import time
def scan(container, file, scan=webdataset.scan):
    with open({str(log)!r}, "a") as log:
        print(container.name, file=log)
    while len(open({str(log)!r}).readlines()) < {ranks}:
        time.sleep(0.05)
    return scan(container, file)
webdataset.scan = scan
"""
    with ExitStack() as stack:
        jobs = [stack.enter_context(job(*shards, setup=setup)) for _ in range(ranks)]
        for each in jobs:
            each.stdin.write("\n")
        assert [each.stdout.readline() for each in jobs] == ["one\n"] * ranks
    assert sorted(log.read_text().splitlines()) == sorted(map(str, shards))


def test_the_least_recently_used_go_first_and_the_long_unused_always(tmp_path, cache, monkeypatch):
    def pass_days(days):
        for entry in (*cache.glob("expanded/*"), *cache.glob("indices/*")):
            os.utime(entry, (time.time(), entry.stat().st_mtime - days * 86400))

    monkeypatch.setenv("STOKER_CACHE_LIMIT", "300k")
    shards = {word: write_shard(tmp_path / f"{word}.tar.gz", word) for word in ("aaa", "bbb", "ccc")}
    for word in ("aaa", "bbb", "aaa", "ccc"):
        assert read(shards[word]) == word
        pass_days(1)
    assert expanded(cache) == ["aaa", "ccc"]
    pass_days(28.5)
    read(write_shard(tmp_path / "plain.tar", "ddd"))
    assert (expanded(cache), len(list(cache.glob("indices/*")))) == (["ccc"], 2)


def test_a_file_system_without_locks_still_caches_and_removes_no_copy(tmp_path, cache, monkeypatch):
    def refuse(*_):
        raise OSError(38, "Function not implemented")

    monkeypatch.setattr("fcntl.flock", refuse)
    monkeypatch.setenv("STOKER_CACHE_LIMIT", "1k")
    assert [read(write_shard(tmp_path / f"{word}.tar.gz", word)) for word in ("aaa", "bbb")] == expanded(cache)
