"""Each rank's shard, with a reader that moves on to the next shard after each epoch."""

from nvidia.dali import fn
from nvidia.dali.pipeline import pipeline_def


@pipeline_def
def labels_only(shard_id, num_shards, stick):
    _, labels = fn.readers.file(
        file_root="photos", shard_id=shard_id, num_shards=num_shards, stick_to_shard=stick, name="files"
    )
    return labels


for rank in range(3):
    pipe = labels_only(rank, 3, rank == 1, batch_size=3, num_threads=1, device_id=None)
    print(pipe.reader_meta("files"))
    print([pipe.run()[0].as_array().ravel().tolist() for _ in range(6)])
