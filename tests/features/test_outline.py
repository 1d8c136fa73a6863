import numpy as np
import pytest

from grade_cli.features.outline import SIDE, Outline, cells_of, dice

BOX = (30, 10, 400, 250)


def test_an_outline_comes_back_on_the_pixels_that_it_came_from():
    region = np.zeros((300, 500), bool)
    region[40:120, 60:300] = region[120:200, 60:120] = True
    assert dice(Outline.of(cells_of(region, BOX)).on_scan(BOX, region.shape), region) > 0.98


def test_only_descriptors_inside_count_and_their_places_are_the_outlines_own():
    cells = np.zeros((SIDE, SIDE), bool)
    cells[: SIDE // 2, SIDE // 2 :] = True
    places = np.array([[0.75, 0.25, 2], [0.25, 0.25, 2], [0.75, 0.75, 2], [0.505, 0.25, 3]], np.float16)
    weighed = Outline.of(cells).weigh({"descriptors": np.arange(4)[:, None], "places": places})
    assert weighed["descriptors"].ravel().tolist() == [0, 3]
    assert weighed["places"][0].tolist() == [0.5, 0.5, 2]
    assert weighed["weights"][0] == pytest.approx(1, abs=1e-4)
    assert 0 < weighed["weights"][1] < 0.5
