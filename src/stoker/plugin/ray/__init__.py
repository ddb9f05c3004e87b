"""Runs a pipeline as a stage of Ray Data."""

from stoker.plugin.ray._stage import PipelineStage, map_pipeline

__all__ = ["PipelineStage", "map_pipeline"]
