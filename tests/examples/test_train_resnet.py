import re
import runpy
from pathlib import Path

import pytest
from support.programs import run_python, run_ranks

torch = pytest.importorskip("torch")

EXAMPLE = Path(__file__).parents[2] / "examples/train_resnet.py"


def held_out(output):
    accuracy, images = re.search(r"held-out accuracy: ([\d.]+)% of (\d+)", output).groups()
    return float(accuracy), int(images)


def test_the_small_model_learns():
    accuracy, images = held_out(run_python(EXAMPLE, OMP_NUM_THREADS="1").stdout)
    assert accuracy > 90 and images == 256


def test_ranks_train_together_and_count_each_held_out_image_once(tmp_path):
    runpy.run_path(str(EXAMPLE))["generate"](tmp_path, 48, counts=(8, 3))
    (tmp_path / "val/down/0.jpg").unlink()
    options = "--steps=6", "--batch-size=4", "--device=cpu"
    output = run_ranks(2, EXAMPLE, tmp_path, *options).stdout
    assert output.count("step 6: loss") == 1 and held_out(output)[1] == 11


@pytest.mark.parametrize(("name", "parameters"), [("resnet18", 11_689_512), ("resnet50", 25_557_032)])
def test_the_large_models_are_the_standard_ones(name, parameters):
    example = runpy.run_path(str(EXAMPLE))
    with torch.device("meta"):
        model = example["resnet"](example["RECIPES"][name], 1000)
    assert sum(weights.numel() for weights in model.parameters()) == parameters


@pytest.mark.gpu
def test_resnet50_trains_on_the_gpu():
    output = run_python(EXAMPLE, "--model=resnet50", "--steps=30", "--device=cuda").stdout
    assert re.search(r"step 30: loss \d+\.\d+, \d+ images/s", output) and held_out(output)[1] == 256


@pytest.mark.parametrize("training", [True, False])
def test_the_gpu_pipeline_gives_the_cpus_batches(tmp_path, training):
    example = runpy.run_path(str(EXAMPLE))
    folder = str(example["generate"](tmp_path, 32, counts=(1, 0)) / "train")
    pipes = [example["pictures"](folder, 24, training, on_gpu, batch_size=4, seed=1) for on_gpu in (True, False)]
    for found, wanted in zip(*(pipe.run() for pipe in pipes), strict=True):
        assert (found.as_cpu().as_array() == wanted.as_array()).all()
