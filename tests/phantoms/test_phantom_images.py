from dataclasses import replace

import cv2
import numpy as np
import pytest

from grade_cli.phantoms.cohort import cohort
from grade_cli.phantoms.echo import b_mode
from grade_cli.phantoms.overlay import BANNER_HEIGHT
from grade_cli.phantoms.placenta import simulate
from grade_cli.phantoms.scanners import SCANNERS
from grade_cli.phantoms.sector import Sector
from grade_cli.phantoms.tissue import Medium, oval

VIEWS = cohort(24, 1)
SECTOR = Sector(radius_mm=50, half_angle=0.55, depth_mm=120)


def test_a_view_repeats_and_the_next_differs():
    first, second = cohort(1, 2)
    assert np.array_equal(simulate(first).image, simulate(first).image)
    assert np.mean(simulate(first).image != simulate(second).image) > 0.3


@pytest.mark.parametrize("view", VIEWS, ids=lambda view: view.name)
def test_the_truth_accounts_for_every_pixel(view):
    phantom = simulate(view)
    assert (phantom.image.shape, phantom.image.dtype) == ((480, 640), np.uint8)
    assert not phantom.image[~phantom.sector & ~phantom.annotations].any()
    assert not (phantom.calcifications & ~phantom.placenta).any()
    assert not (phantom.placenta & ~phantom.sector).any()
    assert 0.2 < phantom.placenta.sum() / phantom.sector.sum() < 0.6
    left, top, right, bottom = phantom.region
    assert phantom.sector[top:bottom, left:right].sum() == phantom.sector.sum()


@pytest.mark.parametrize("banner", ["", "DOE, JANE 1990-02-03", "Müller gjpq " * 30, "two\nlines\nor more"])
def test_the_banner_changes_nothing_else(banner):
    usual, other = simulate(VIEWS[0]), simulate(VIEWS[0], banner=banner)
    changed = usual.image != other.image
    assert changed.any()
    assert not changed[BANNER_HEIGHT:].any()
    assert not usual.sector[:BANNER_HEIGHT].any()
    assert (usual.annotations | other.annotations)[changed].all()


@pytest.mark.parametrize("view", VIEWS[:6], ids=lambda view: view.name)
def test_calipers_lie_on_the_tissue_and_change_nothing_else(view):
    plain, measured = simulate(view, calipers=False), simulate(view, calipers=True)
    changed = plain.image != measured.image
    assert (changed & plain.placenta).sum() > 30
    assert measured.annotations[changed].all()


def test_maturity_leaves_the_setting_and_the_marks_alone():
    young, old = (simulate(replace(VIEWS[0], maturity=m, grade=m), calipers=True) for m in (0, 3))
    assert young.pixel_mm == old.pixel_mm
    assert np.array_equal(young.sector, old.sector)
    assert np.array_equal(young.annotations, old.annotations)
    above = np.flatnonzero(young.placenta.any(axis=1))[0] - 30
    assert np.array_equal(young.image[:above], old.image[:above])


@pytest.mark.parametrize("view", VIEWS[:4], ids=lambda view: view.name)
def test_calcium_grows_with_maturity_and_is_bright(view):
    phantoms = [simulate(replace(view, maturity=maturity)) for maturity in range(4)]
    shares = [phantom.calcifications.sum() / phantom.placenta.sum() for phantom in phantoms]
    assert shares == sorted(shares)
    assert shares[0] < 0.01 < 0.08 < shares[3]
    for phantom in phantoms[1:]:
        rest = phantom.placenta & ~phantom.calcifications
        assert phantom.image[phantom.calcifications].mean() > 1.15 * phantom.image[rest].mean()


def test_a_circle_keeps_its_shape_size_and_place_on_the_screen():
    centre = np.array([20.0, 70.0])
    disc = Medium(SECTOR).area(oval(centre, 20, 20, points=200))
    rows, columns = np.nonzero(SECTOR.scan_convert([disc * np.uint8(255)])[0] > 127)
    assert np.array([np.ptp(columns), np.ptp(rows)]) * SECTOR.pixel_mm == pytest.approx(40, abs=1)
    assert [columns.mean(), rows.mean()] == pytest.approx(SECTOR.to_pixels(centre), abs=1)


def scan(tissue):
    return b_mode(tissue, SCANNERS["Synthetic North"], np.random.default_rng(0)).astype(np.float32)


def test_bone_casts_a_shadow_behind_it_only():
    tissue = Medium(SECTOR)
    clear = scan(tissue)
    tissue.interface(np.array([[-10.0, 50], [0, 50], [10, 50]]), 18, 1.5, loss=7)
    ratio = cv2.blur(scan(tissue), (9, 9)) / cv2.blur(clear, (9, 9))
    assert ratio[300, 128] < 0.7
    assert ratio[[100, 300], [128, 40]] == pytest.approx(1)


def test_speckle_widens_beyond_the_focus():
    echoes = scan(Medium(SECTOR))[:, 64:192]

    def grain_mm(row):
        band = echoes[row - 30 : row + 30]
        beam_mm = (SECTOR.radius_mm + row * SECTOR.sample_mm) * SECTOR.beam_angle
        return beam_mm * band.std() / np.diff(band, axis=1).std()

    assert grain_mm(380) > 1.15 * grain_mm(200)
