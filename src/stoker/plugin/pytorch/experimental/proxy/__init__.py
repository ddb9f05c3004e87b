"""Runs a pipeline as the transform of a PyTorch `Dataset`."""

from stoker.plugin.pytorch.experimental.proxy._loader import DataLoader
from stoker.plugin.pytorch.experimental.proxy._references import (
    DALIOutputBatchRef,
    DALIOutputSampleRef,
    DALIPipelineRunRef,
)
from stoker.plugin.pytorch.experimental.proxy._server import DALIServer

__all__ = ["DALIOutputBatchRef", "DALIOutputSampleRef", "DALIPipelineRunRef", "DALIServer", "DataLoader"]
