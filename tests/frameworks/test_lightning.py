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


def test_a_loader_also_validates_tests_and_predicts(example, tmp_path):
    class Evaluated(example.Classifier):
        def val_dataloader(self):
            return example.make_loader(tmp_path, example.RECIPE, self.device, training=False, rank=0)

        def validation_step(self, batch, number):
            evaluated.extend(example.unpack(batch)[1].tolist())

        test_dataloader = predict_dataloader = val_dataloader
        test_step = predict_step = validation_step

    example.generate(tmp_path, 48, counts=(4, 5))
    module, evaluated = Evaluated(tmp_path), []
    trainer = lightning.Trainer(devices=1, max_epochs=2, logger=False, enable_checkpointing=False)
    trainer.fit(module)
    trainer.test(module)
    trainer.predict(module)
    epoch = sorted(list(range(4)) * 5)
    assert evaluated == epoch[:16] + epoch * 4  # the first two batches are Lightning's sanity check
