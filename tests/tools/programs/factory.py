"""A factory that picks a reader, and makes several pipelines from one block in a loop."""

from pathlib import Path

from nvidia.dali import Pipeline, fn


def make_pipelines(kind, count, **options):
    pipes = []
    for shard in range(count):
        pipe = Pipeline(**options)
        with pipe:
            if kind == "folder":
                jpegs, labels = fn.readers.file(file_root="photos", shard_id=shard, num_shards=count, name="r")
            elif kind == "list":
                # Only the cats.
                jpegs, labels = fn.readers.file(files=sorted(map(str, Path("photos/cats").iterdir())), name="r")
            else:
                raise ValueError(f"unknown kind {kind}")
            pipe.set_outputs(fn.peek_image_shape(jpegs), labels + shard)
        pipes.append(pipe)
    return pipes


for kind in ("folder", "list"):
    for made in make_pipelines(kind, 2, batch_size=3, num_threads=1):
        print(made.epoch_size("r"), [[output.as_array().tolist() for output in made.run()] for _ in range(3)])
