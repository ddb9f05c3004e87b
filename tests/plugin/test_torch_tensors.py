import numpy as np
import pytest
from plugin.labelled import labels

torch = pytest.importorskip("torch")


def ragged(library, tag, **arguments):
    for file, content in zip(library.files, [b"\1\2", b"\0", b"\3\4\5", b"\6"], strict=False):
        file.write_bytes(content)
    pipe = library.pipeline(4, 3)
    return library.plugin.DALIRaggedIterator(pipe, ["x", "y"], output_types=[tag, "dense"], **arguments)


def test_batches_are_the_callers_to_keep_and_change(ours):
    iterator = ours.iterator(ours.pipeline(12, 2), reader_name="r")
    kept = list(iterator)
    for batch in iterator:
        batch[0]["label"] += 100
    assert [labels(batch) for batch in iterator] == [labels(batch) for batch in kept]
    assert torch.cat([batch[0]["data"] for batch in kept]).flatten().tolist() == list(range(12))


def test_sparse_outputs_equal_dalis(ours, dali):
    lists = [next(ragged(each, "sparse_list"))[0]["x"] for each in (ours, dali)]
    torch.testing.assert_close(*lists)
    sparse = [next(ragged(each, "sparse_coo"))[0]["x"].coalesce() for each in (ours, dali)]
    torch.testing.assert_close(*sparse)


def test_partial_sparse_batches(ours):
    arguments = {"reader_name": "r", "last_batch_policy": ours.plugin.LastBatchPolicy.PARTIAL}
    _, [last] = ragged(ours, "sparse_list", **arguments)
    assert ([sample.tolist() for sample in last["x"]], last["y"].tolist()) == ([[6]], [[3]])
    _, [last] = ragged(ours, "sparse_coo", **arguments)
    assert last["x"].to_dense().tolist() == [[6]]


def test_a_ragged_batch_is_not_dense(ours):
    with pytest.raises(ValueError, match=r"'x' cannot be one tensor.*sample 1 has \[1\]"):
        next(ragged(ours, "dense"))


def test_feed_ndarray(ours):
    batch = ours.pipeline().run()[1]
    dtype = ours.plugin.to_torch_type[batch.dtype]
    for source in batch, batch.as_tensor():
        target = torch.zeros(4, 2, dtype=dtype)
        column = target[:, 1:]
        assert ours.plugin.feed_ndarray(source, column) is column
        assert target.tolist() == [[0, 0], [0, 1], [0, 2], [0, 3]]
    for wrong in torch.zeros(4, 1), torch.zeros(4, 2, dtype=dtype):
        with pytest.raises(ValueError, match=r"source is torch\.int32 of shape \[4, 1\]"):
            ours.plugin.feed_ndarray(batch, wrong)


def test_types_include_dalis(ours, dali):
    names = [{key.name: value for key, value in each.plugin.to_torch_type.items()} for each in (ours, dali)]
    assert names[0].items() >= names[1].items()


def test_a_cpu_tensor_is_taken_without_asking_cuda_about_it(monkeypatch):
    """That question fails in a DataLoader's worker."""
    import stoker.dynamic as ndd

    monkeypatch.setattr(torch.Tensor, "is_pinned", lambda self: pytest.fail("CUDA was asked"))
    assert np.array(ndd.as_tensor(torch.arange(3)) + 1).tolist() == [1, 2, 3]
