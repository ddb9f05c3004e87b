"""Stops a Lightning run in the middle of an epoch, resumes it, and checks its batches against an unbroken run's.

python examples/lightning_resume.py

Lightning puts a `stoker.Loader`'s state in its checkpoints by itself, so nothing here saves or restores it.
"""

import tempfile
from pathlib import Path

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from train_resnet import RECIPES, generate, make_loader, resnet, unpack

RECIPE = RECIPES["small"]._replace(batch_size=8)


class Classifier(lightning.LightningModule):
    def __init__(self, folder):
        super().__init__()
        torch.manual_seed(0)
        self.folder, self.model = folder, resnet(RECIPE, classes=4)
        self.seen = []

    def train_dataloader(self):
        """Called once the ranks are set up, so the loader takes this rank's part of each epoch."""
        return make_loader(self.folder, RECIPE, self.device, training=True, rank=self.global_rank)

    def training_step(self, batch, number):
        images, labels = unpack(batch)
        self.seen.append((self.current_epoch, number, labels.tolist(), images.sum().item()))
        return torch.nn.functional.cross_entropy(self.model(images), labels)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.05, momentum=0.9)


def fit(folder, resume_from=None, **options):
    """What each step saw."""
    module = Classifier(folder)
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    trainer = lightning.Trainer(devices=1, max_epochs=3, default_root_dir=folder, **quiet, **options)
    trainer.fit(module, ckpt_path=resume_from)
    return module.seen


def main():
    with tempfile.TemporaryDirectory() as folder:
        generate(folder, RECIPE.side, counts=(10, 0))
        unbroken = fit(folder, enable_checkpointing=False)

        saving = ModelCheckpoint(Path(folder, "saved"), every_n_train_steps=7)
        before = fit(folder, callbacks=[saving], max_steps=7)
        after = fit(folder, resume_from=saving.best_model_path, enable_checkpointing=False)

    print(f"stopped after {len(before)} steps; resumed at epoch {after[0][0]}, batch {after[0][1]}")
    assert before + after == unbroken
    print(f"all {len(unbroken)} batches equal those of the unbroken run, augmentations included")


if __name__ == "__main__":
    main()
