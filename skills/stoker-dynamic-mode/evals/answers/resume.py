import stoker.dynamic as ndd


def make_reader():
    return ndd.readers.File(file_root="photos", random_shuffle=True, seed=1, enable_checkpointing=True)


reader = make_reader()
state = reader.get_state()
next(reader.next_epoch(batch_size=4))

reader = make_reader()
reader.set_state(state)
for jpegs, _labels in reader.next_epoch(batch_size=4):
    print(ndd.decoders.image_random_crop(jpegs).torch(pad=True).shape)
