import numpy as np
import pytest
from scipy import ndimage
from support.check import check_operator
from support.pipelines import Data, run

import stoker
from stoker import fn, types

pytest.importorskip("cv2")


def drifting(height, width, x, y, frames=3, channels=3):
    scene = ndimage.gaussian_filter(np.random.default_rng(0).random((height + 200, width + 200, channels)), (2, 2, 0))
    scene = np.uint8(255 * (scene - scene.min()) / np.ptp(scene))
    return np.stack([scene[100 - y * i :, 100 - x * i :][:height, :width] for i in range(frames)])


@pytest.mark.parametrize(
    "arguments",
    [{}, {"preset": 0.5, "output_grid": 2, "image_type": types.BGR}, {"preset": 1.0, "enable_temporal_hints": True}],
)
def test_a_known_shift_is_recovered(arguments):
    clips, grid = [drifting(96, 128, 3, -2), drifting(81, 99, -1, 4, frames=2)], arguments.get("output_grid", 4)
    (output,) = check_operator(
        lambda api, frames: api.fn.optical_flow(frames, **arguments),
        Data(clips, "FHWC"),
        dali=None,
        empty="two or more",
    )
    assert output.layout == "FHWC"
    for clip, flow, shift in zip(clips, output.samples, [(3, -2), (-1, 4)], strict=True):
        assert (flow.dtype, flow.shape) == (np.float32, (len(clip) - 1, *-(-np.array(clip.shape[1:3]) // grid), 2))
        assert np.abs(flow - shift)[:, 3:-3, 3:-3].mean() < 0.3


def test_hints_find_a_shift_that_is_too_large_without():
    clip, hint = drifting(96, 96, 40, 0, 2, 1), np.tile(np.float32([38, 1]), (1, 12, 12, 1))

    def graph(api, frames, hints):
        gray = {"image_type": types.GRAY}
        return fn.optical_flow(frames, **gray), fn.optical_flow(
            frames, hints, **gray, enable_external_hints=True, hint_grid=8
        )

    plain, hinted = (np.median(o.samples[0][:, :, :12], axis=(0, 1, 2)) for o in run(graph, [clip], [hint]))
    assert np.abs(hinted - (40, 0)).max() < 0.3 < np.abs(plain - (40, 0)).max()
    with pytest.raises(RuntimeError, match=r"must have the shape \(1, 12, 12, 2\)"):
        run(graph, [clip], [hint[:, :5]])


def test_tiny_and_thin_frames():
    clips = [drifting(height, width, 0, 0, 2) for height, width in [(1, 1), (3, 700), (700, 9), (17, 200)]]
    for preset in (0, 1):
        (output,) = run(lambda api, frames, preset=preset: fn.optical_flow(frames, preset=preset), clips)
        assert all(np.abs(flow).max() < 0.1 for flow in output.samples)


def test_the_cpus_work_is_counted():
    clip = drifting(64, 64, 1, 1)
    pipeline = stoker.pipeline_def(lambda: fn.optical_flow(fn.external_source([[clip]], device="gpu"), output_format=1))
    with pipeline(batch_size=1, num_threads=1) as pipe:
        assert pipe.run()[0].shape() == [(2, 64, 64, 2)]
        assert pipe.stats()["counters"]["optical_flow_fields_on_cpu"] == 2
