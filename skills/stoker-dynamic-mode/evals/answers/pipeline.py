import stoker.dynamic as ndd

ndd.set_num_threads(2)
ndd.random.set_seed(1)
reader = ndd.readers.File(file_root="photos", random_shuffle=True)
for _ in range(3):
    jpegs, labels = reader(batch_size=4)
    images = ndd.decoders.image(jpegs, device="gpu")
    images = ndd.rotate(images, angle=ndd.random.uniform(range=[-10, 10], batch_size=4))
    images = ndd.resize(images, size=[32, 32])
    print(images.cpu().tensors[0].shape)
