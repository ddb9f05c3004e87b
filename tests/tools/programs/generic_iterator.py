"""The iterator's default policy, whose epochs differ in length."""

from stoker import fn, pipeline_def
from stoker.plugin.pytorch import DALIGenericIterator


@pipeline_def(batch_size=4, num_threads=2)
def image_pipeline(size):
    jpegs, labels = fn.readers.file(file_root="photos", name="Reader")
    images = fn.resize(fn.decoders.image(jpegs), size=[size, size])
    return images, labels


pipe = image_pipeline(8)
pipe.build()
loader = DALIGenericIterator([pipe], ["image", "class"], reader_name="Reader", auto_reset=True)
for epoch in range(6):
    print("epoch", epoch, "has", len(loader))
    for (batch,) in loader:
        print(batch["image"].sum().item(), batch["class"].flatten().tolist())
