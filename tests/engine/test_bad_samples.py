"""on_error and max_errors: no run is lost to a bad file, and labels stay with their images."""

import numpy as np
import pytest
from support.image_files import damaged_files, save

import stoker.dynamic as ndd
from stoker import Loader, Pipeline, fn, pipeline_def
from stoker.errors import SampleError, TooManyErrors

DEVICES = pytest.mark.parametrize("device", ["cpu", "gpu"])
DAMAGED = [entry[0] if isinstance(entry, tuple) else entry for entry in damaged_files().values()]


def picture(number):
    """Its brightness tells its number."""
    return save(np.full((24, 32, 3), number % 250 + 1, np.uint8), "PNG" if number % 9 == 0 else "JPEG", quality=100)


def write(root, count, bad):
    files = [root / f"{number}.jpg" for number in range(count)]
    for number, file in enumerate(files):
        file.write_bytes(DAMAGED[sorted(bad).index(number) % len(DAMAGED)] if number in bad else picture(number))
    return files


@pipeline_def(batch_size=10, num_threads=2, seed=1)
def job(files, device="cpu", shuffle=True):
    encoded, labels = fn.readers.file(files=files, random_shuffle=shuffle, name="reader")
    images = fn.decoders.image_random_crop(encoded, device="mixed" if device == "gpu" else "cpu")
    return fn.resize(images, size=[4, 4]), labels, fn.random.uniform()


def numbers(outputs):
    """The labels, once each has been checked against its image."""
    images, labels, *others = (output.as_cpu() for output in outputs)
    assert len({len(output) for output in (images, labels, *others)}) == 1
    found = [int(np.array(label).item()) for label in labels]
    assert [int(np.array(image).mean()) for image in images] == [number % 250 + 1 for number in found]
    return found


@DEVICES
@pytest.mark.parametrize("policy", ["skip", "replace"])
def test_an_epoch_with_every_kind_of_bad_file_delivers_every_good_sample(tmp_path, device, policy):
    count = 20 * len(DAMAGED)
    bad = set(range(7, count, 20))
    files = write(tmp_path, count, bad)
    with job(files, device, shuffle=False, on_error=policy) as pipe:
        batches = [numbers(pipe.run())]
        for number in (count - 1, count - 12):  # beyond what has been read ahead
            files[number].unlink()
            bad.add(number)
        batches += [numbers(pipe.run()) for _ in range(count // 10 - 1)]
    seen, good = sorted(number for batch in batches for number in batch), sorted(set(range(count)) - bad)
    if policy == "skip":
        assert seen == good
    else:
        assert sorted(set(seen)) == good and {len(batch) for batch in batches} == {10}
    assert sorted(error.source for error in pipe.errors) == sorted(str(files[number]) for number in bad)
    assert all(error.cause for error in pipe.errors)


@pytest.mark.parametrize("policy", ["skip", "replace"])
def test_good_samples_are_augmented_as_if_nothing_had_failed(tmp_path, policy):
    def draws(bad):
        with job(write(tmp_path, 20, bad), on_error=policy) as pipe:
            outputs = [pipe.run() for _ in range(2)]
        return {pair for batch in outputs for pair in zip(numbers(batch), batch[2].as_array().tolist(), strict=True)}

    assert {pair for pair in draws(()) if pair[0] not in (3, 4, 15)} <= draws({3, 4, 15})


def test_a_batch_with_no_good_sample_is_empty_or_comes_from_elsewhere(tmp_path):
    files = write(tmp_path, 4, {0, 2})
    for policy, sizes in (("skip", [0, 1, 0, 1]), ("replace", [1] * 4)):
        with job(files, shuffle=False, batch_size=1, on_error=policy) as pipe:
            assert [len(numbers(pipe.run())) for _ in range(4)] == sizes
    with job(write(tmp_path, 4, {0, 1, 2, 3}), on_error="replace") as pipe, pytest.raises(SampleError, match="No good"):
        pipe.run()


@pytest.mark.parametrize("policy", ["skip", "replace"])
@pytest.mark.parametrize("batch_size", [1, 4])
def test_two_readers_and_a_python_function_stay_in_step_under_a_branch(tmp_path, policy, batch_size):
    (tmp_path / "masks").mkdir()
    images, masks = write(tmp_path, 12, {1, 6}), write(tmp_path / "masks", 12, {2, 6, 9})

    @pipeline_def(batch_size=batch_size, num_threads=2, on_error=policy, enable_conditionals=True)
    def pairs():
        encoded, labels = fn.readers.file(files=images, random_shuffle=True, seed=3)
        other, _ = fn.readers.file(files=masks, random_shuffle=True, seed=3)
        labels = fn.python_function(labels, function=lambda label: label)
        mask = fn.decoders.image(other) if labels[0] % 2 == 0 else fn.flip(fn.decoders.image(other))
        return fn.decoders.image(encoded), labels, mask

    with pairs() as pipe:
        batches = [pipe.run() for _ in range(12 // batch_size)]
    assert all(numbers(batch) == numbers(batch[::-1]) for batch in batches)
    assert {number for batch in batches for number in numbers(batch)} == set(range(12)) - {1, 2, 6, 9}


@pytest.mark.parametrize(("policy", "expected"), [("skip", [0, 2, 3]), ("replace", [0, 0, 2, 3])])
def test_external_sources_lose_the_same_samples(policy, expected):
    encoded = [np.frombuffer(b"<html>" if number == 1 else picture(number), np.uint8) for number in range(4)]
    with Pipeline(4, 1, on_error=policy) as pipe:
        labels = fn.external_source(lambda: np.arange(4))
        pipe.set_outputs(fn.decoders.image(fn.external_source(lambda: encoded)), labels)
    with pipe:
        assert [numbers(pipe.run()) for _ in range(2)] == [expected] * 2
    assert [error.sample for error in pipe.errors] == [1, 1]


@pytest.mark.parametrize(("max_errors", "batches"), [(0, 0), (2, 2), (0.05, 2), (4, None), (0.1, None)])
def test_max_errors_counts_each_bad_file_once(tmp_path, max_errors, batches):
    with job(write(tmp_path, 40, {0, 10, 20, 30}), shuffle=False, on_error="skip", max_errors=max_errors) as pipe:
        for _ in range(12 if batches is None else batches):
            pipe.run()
        if batches is not None:
            with pytest.raises(TooManyErrors, match=rf"{batches + 1} samples are bad.*/{10 * batches}.jpg"):
                pipe.run()


def test_by_default_a_bad_file_fails_its_batch_is_listed_and_suggests_the_remedy(tmp_path):
    with job(write(tmp_path, 20, {3}), shuffle=False) as pipe:
        with pytest.raises(SampleError, match='on_error="replace"'):
            pipe.run()
        assert numbers(pipe.run()) == list(range(10, 20))
        assert [(error.sample, error.source) for error in pipe.errors] == [(3, str(tmp_path / "3.jpg"))]


def test_a_mistake_in_the_program_is_never_skipped(tmp_path):
    with Pipeline(2, 1, on_error="skip") as pipe:
        pipe.set_outputs(fn.crop(fn.decoders.image(fn.readers.file(files=write(tmp_path, 2, ()))[0]), crop=[99, 99]))
    with pipe, pytest.raises(ValueError, match=r"fn\.crop"):
        pipe.run()


def test_resuming_gives_the_same_replacements(tmp_path):
    files, options = write(tmp_path, 30, {4, 5, 17, 28}), {"on_error": "replace", "enable_checkpointing": True}
    with job(files, **options) as pipe:
        pipe.run()
        saved, expected = pipe.checkpoint(), [numbers(pipe.run()) for _ in range(4)]
    with job(files, checkpoint=saved, **options) as pipe:
        assert [numbers(pipe.run()) for _ in range(4)] == expected


@pytest.mark.parametrize("options", [{"on_error": "ignore"}, {"max_errors": -1}, {"max_errors": 1.5}])
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        Pipeline(1, **options)


@DEVICES
@pytest.mark.parametrize("capture", [False, True])
def test_a_dynamic_decoder_leaves_bad_files_blank_and_says_which(tmp_path, device, capture):
    bad = {1, 2, 9, *range(12, 12 + len(DAMAGED))}
    reader = ndd.readers.File(files=write(tmp_path, 4 * (len(DAMAGED) // 4 + 5), bad))
    for encoded, labels in reader.next_epoch(batch_size=4, capture=capture):
        images = ndd.resize(ndd.decoders.image(encoded, device=device, on_error="blank"), size=[4, 4])
        found = np.array(ndd.as_tensor(labels)).ravel().tolist()
        assert images.failed == [place for place, number in enumerate(found) if number in bad]
        assert np.array(ndd.as_tensor(images).cpu()).max(axis=(1, 2, 3)).tolist() == [
            0 if number in bad else number + 1 for number in found
        ]
        assert labels.failed == []


@pytest.mark.parametrize("policy", ["skip", "replace"])
def test_files_that_are_permuted_before_decoding_are_blamed_rightly(tmp_path, policy):
    files, bad = write(tmp_path, 16, {1, 6, 7}), {1, 6, 7}

    @pipeline_def(batch_size=4, num_threads=2, seed=3, on_error=policy)
    def permuted():
        order = fn.batch_permutation(no_fixed_points=True)
        encoded, labels = (fn.permute_batch(each, indices=order) for each in fn.readers.file(files=files))
        return fn.resize(fn.decoders.image(encoded), size=[4, 4]), labels

    with permuted() as pipe:
        for start in range(0, 16, 4):
            assert set(numbers(pipe.run())) == set(range(start, start + 4)) - bad


def test_a_first_batch_with_no_good_sample_has_the_outputs_types(tmp_path):
    with job(write(tmp_path, 8, {0, 1}), shuffle=False, on_error="skip", batch_size=2, prefetch_queue_depth=1) as pipe:
        empty, full = pipe.run(), pipe.run()
    assert [len(output) for output in empty] == [0, 0, 0] and len(pipe.errors) == 2
    assert [output.dtype for output in empty] == [output.dtype for output in full]


@pipeline_def(batch_size=4, num_threads=2, on_error="skip")
def skipping(files, **reading):
    encoded, labels = fn.readers.file(files=files, name="reader", pad_last_batch=True, **reading)
    return fn.resize(fn.decoders.image(encoded), size=[4, 4]), labels


@pytest.mark.parametrize(("policy", "last"), [("FILL", [[9, 9, 9]]), ("PARTIAL", [[9]]), ("DROP", [])])
def test_dalis_iterators_count_skipped_samples_as_read(tmp_path, policy, last):
    plugin = pytest.importorskip("stoker.plugin.pytorch")
    pipe, policy = skipping(write(tmp_path, 10, {0, 1, 2, 3, 5, 8})), plugin.LastBatchPolicy[policy]
    iterator = plugin.DALIClassificationIterator(pipe, reader_name="reader", last_batch_policy=policy)
    for _ in range(2):
        assert [batch["label"].flatten().tolist() for (batch,) in iterator] == [[4, 6, 7], *last]


def test_a_rank_keeps_in_step_with_an_empty_batch(tmp_path):
    plugin = pytest.importorskip("stoker.plugin.pytorch")
    files = write(tmp_path, 16, {0, 1, 2, 3, 4, 6})
    iterator = plugin.DALIClassificationIterator(skipping(files, num_shards=2), reader_name="reader")
    assert [batch["label"].flatten().tolist() for (batch,) in iterator] == [[], [5, 7]]
    loader = Loader(skipping(files, num_shards=2), ["image", "label"])
    assert [tuple(batch["image"].shape) for batch in loader] == [(0, 4, 4, 3), (4, 4, 4, 3)]
