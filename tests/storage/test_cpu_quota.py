"""The default number of threads under cgroups, whose files are made up."""

import math

import pytest

from stoker import _cgroups, _settings

V1 = {"cpu.cfs_quota_us": "250000\n", "cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("kind", "groups", "root", "files", "cores"),
    [
        ("cgroup2", "0::/", "/", {"cpu.max": "150000 100000\n"}, 1.5),
        ("cgroup2", "0::/a", "/", {"a/cpu.max": "max 100000\n"}, math.inf),
        ("cgroup2", "0::/a/b/c", "/", {"a/cpu.max": "200 100", "a/b/cpu.max": "800 100", "x/cpu.max": "1 100"}, 2),
        ("cgroup2", "0::/a/b", "/", {"a/cpu.max": "800 100", "a/b/cpu.max": "300 100"}, 3),
        ("cgroup", "5:cpuset:/x\n4:cpu,cpuacct:/a/b\n0::/", "/", {f"a/{name}": text for name, text in V1.items()}, 2.5),
        ("cgroup", "4:cpu,cpuacct:/docker/1f", "/docker/1f", V1, 2.5),
        ("cgroup", "4:cpu:/", "/", V1 | {"cpu.cfs_quota_us": "-1\n"}, math.inf),
        ("cgroup2", "nonsense", "/", {}, math.inf),
    ],
)
def test_the_least_quota_of_a_group_and_its_parents_counts(tmp_path, kind, groups, root, files, cores):
    (tmp_path / "cgroup").write_text(groups)
    (tmp_path / "mountinfo").write_text(f"30 25 0:26 {root} {tmp_path}/tree rw shared:4 - {kind} cgroup rw\n")
    for name, text in files.items():
        (tmp_path / "tree" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "tree" / name).write_text(text)
    assert _cgroups.cpu_quota(str(tmp_path)) == cores


@pytest.mark.parametrize(("quota", "threads"), [(0.2, 1), (2.5, 3), (64, 8), (math.inf, 8)])
def test_threads_follow_the_quota(monkeypatch, quota, threads):
    monkeypatch.delenv("DALI_NUM_THREADS", raising=False)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: set(range(8)), raising=False)
    monkeypatch.setattr(_settings, "cpu_quota", lambda: quota)
    assert _settings.default_num_threads() == threads
