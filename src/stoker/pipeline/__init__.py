"""Defining a pipeline and running it."""

from stoker.data_node import DataNode
from stoker.pipeline._definition import pipeline_def
from stoker.pipeline._pipeline import Pipeline

__all__ = ["DataNode", "Pipeline", "pipeline_def"]
