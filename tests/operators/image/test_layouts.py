import pytest
from support.check import check_operator
from support.pipelines import Data
from support.samples import assert_refused, calling, images, noise


@pytest.mark.parametrize(
    ("graph", "layout"),
    [
        (calling("resize", size=[5, 6]), "HWC"),
        (calling("resize", size=[5, 6]), "FHWC"),
        (calling("resize", size=[2, 5, 6]), "FDHWC"),
        (calling("flip", vertical=1), "FHWC"),
        (calling("crop", crop=[5, 6]), "HWC"),
        (calling("crop", crop=[2, 5, 6]), "DHWC"),
        (calling("crop_mirror_normalize", output_layout=""), "DHWC"),
    ],
)
def test_a_missing_layout_follows_from_the_rank(graph, layout):
    (output,) = check_operator(graph, images(layout).samples, empty=False)
    assert output.layout == layout


@pytest.mark.parametrize("graph", [calling("flip"), calling("crop"), calling("resize", size=4)])
def test_other_data_is_refused(graph):
    assert_refused(graph, [noise(5)], saying="such as 'HWC'.*1 dimension")
    assert_refused(graph, Data([noise((2, 2, 3))], "WHC"), saying="has the layout 'WHC'")
