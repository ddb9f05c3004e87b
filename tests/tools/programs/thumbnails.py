"""A pipeline_def with parameters, and a loop of runs that goes on across epochs."""

from stoker import fn, pipeline_def, types


@pipeline_def(batch_size=4, num_threads=2, device_id=0)
def thumbnails(root, size=16):
    """Small square pictures."""
    shape = [size, size]
    # One folder for each class.
    jpegs, labels = fn.readers.file(file_root=root, name="Reader")  # in order
    images = fn.decoders.image(jpegs, device="mixed", output_type=types.RGB)  # on the GPU
    return fn.resize(images, size=shape), labels


pipe = thumbnails("photos", size=12)
pipe.build()  # lists the files
for step in range(9):
    images, labels = pipe.run()
    print(step, len(images), images.shape(), images.layout())
    print(images.as_cpu().as_array().sum(), labels.at(0), labels.as_array().ravel())
