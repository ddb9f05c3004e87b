import importlib
from pathlib import Path

import pytest

lightning = pytest.importorskip("lightning")

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    return importlib.import_module("lightning_resume")


def test_the_example_resumes_in_the_middle_of_an_epoch(example, capsys):
    example.main()
    output = capsys.readouterr().out
    assert "resumed at epoch 1, batch 2" in output and "all 15 batches equal" in output


@pytest.mark.parametrize("accelerator", ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("when", [{"every_n_train_steps": 1}, {"every_n_epochs": 1}], ids=["steps", "epochs"])
@pytest.mark.parametrize("limit", [None, 2])
def test_every_checkpoint_resumes_exactly(example, tmp_path, accelerator, when, limit):
    example.generate(tmp_path, 48, counts=(6, 0))
    options = {"accelerator": accelerator, "limit_train_batches": limit}
    saving = lightning.pytorch.callbacks.ModelCheckpoint(tmp_path / "saved", "{step}", save_top_k=-1, **when)
    unbroken = example.fit(tmp_path, callbacks=[saving], **options)
    assert len({step[3] for step in unbroken}) == len(unbroken) == 3 * (limit or 3)
    checkpoints = sorted((tmp_path / "saved").iterdir())[:-1]
    assert len(checkpoints) >= 2
    for path in checkpoints:
        resumed = example.fit(tmp_path, path, enable_checkpointing=False, **options)
        assert resumed == unbroken[int(path.stem.removeprefix("step=")) :], path.name
