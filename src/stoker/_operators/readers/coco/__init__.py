"""fn.readers.coco, and the two forms in which it takes annotations."""
