"""Shows whether loading holds a training loop back."""

from stoker.plugin.pytorch.loader_evaluator.loader import LoaderEvaluator

__all__ = ["LoaderEvaluator"]
