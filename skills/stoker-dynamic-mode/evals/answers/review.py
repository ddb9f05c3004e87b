import stoker.dynamic as ndd

reader = ndd.readers.File(file_root="photos", random_shuffle=True)
for _ in range(2):
    for jpegs, _labels in reader.next_epoch(batch_size=4):
        images = ndd.decoders.image(jpegs, device="gpu")
        images = ndd.resize(images, size=[32, 32])
        images = ndd.flip(images, horizontal=ndd.random.coin_flip(batch_size=images.batch_size))
        print("first sample:", images.tensors[0].shape)
