import json

import pytest

torch = pytest.importorskip("torch")
LoaderEvaluator = pytest.importorskip("stoker.plugin.pytorch.loader_evaluator").LoaderEvaluator


class Stream(torch.utils.data.IterableDataset):
    def __iter__(self):
        return iter(range(5))


@pytest.mark.parametrize("dataset", [range(5), Stream()])
@pytest.mark.parametrize(("mode", "wanted"), [("log", [0, 1, 2, 3, 4]), ("replay", [0, 1, 0, 1, 0])])
def test_each_loop_gives_an_epochs_worth(dataset, mode, wanted, tmp_path, capsys):
    evaluator = LoaderEvaluator(torch.utils.data.DataLoader(dataset), mode, 2, tmp_path / "metrics.json")
    assert evaluator.get_metrics() == {}
    for _ in range(2):
        assert [batch.item() for batch in evaluator] == wanted
    evaluator.save_metrics()
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert metrics == evaluator.get_metrics() and metrics["total_batches"] == 5
    evaluator.print_summary()
    assert f"{mode}: 5 batches" in capsys.readouterr().out


def test_only_the_wait_counts_as_a_batchs_time(monkeypatch):
    now = [0]

    def slow():
        for number in range(3):
            now[0] += 2
            yield number

    monkeypatch.setattr("time.perf_counter", lambda: now[0])
    evaluator = LoaderEvaluator(slow())
    for _ in evaluator:
        now[0] += 10
    assert evaluator.get_metrics()["batch_times"] == [2, 2, 2] and evaluator.get_metrics()["total_time"] == 36


def test_the_metrics_have_dalis_keys():
    theirs = pytest.importorskip("nvidia.dali.plugin.pytorch.loader_evaluator").LoaderEvaluator
    ours, theirs = (kind(torch.utils.data.DataLoader(range(3))) for kind in (LoaderEvaluator, theirs))
    assert list(ours) == list(theirs) and ours.get_metrics().keys() == theirs.get_metrics().keys()


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="mode"):
        LoaderEvaluator([], mode="cache")
    with pytest.raises(ValueError, match="nowhere"):
        LoaderEvaluator([]).save_metrics()
