"""Operators for detection and segmentation: boxes, polygons and masks."""
